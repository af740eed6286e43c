"""The herd pages. They are plain HTML and forms, with no script."""
