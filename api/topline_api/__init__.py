"""The HTTP API, through which farms push clips and collect receipts."""
