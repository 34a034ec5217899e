"""Pictures that the browser fetches over HTTP, apart from the page."""
