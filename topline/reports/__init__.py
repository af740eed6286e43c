"""Charts as SVG, and the HTML reports of training and evaluation."""
