"""An organization's managers, business units and teams."""
