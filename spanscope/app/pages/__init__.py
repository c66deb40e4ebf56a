"""One module per page, listed in `spanscope.app.navigation.PAGES`."""
