import { render } from "preact";
import { followLinks } from "./address.js";
import { goLive } from "./live.js";
import { restoreTheme } from "./parts/theme.js";
import { Shell } from "./shell.js";

restoreTheme();
followLinks();
goLive();
render(<Shell />, document.body);
