import { render } from "preact";
import { App } from "./app/App";
import { followLinks } from "./app/router";
import { applyTheme } from "./app/theme";

applyTheme();
followLinks();
render(<App />, document.body);
