import { render } from "preact";
import { storeTokenFromUrl } from "./api/token.ts";
import { App } from "./app.tsx";
import { syncCurrentUrl } from "./components/navigation.tsx";
import "./styles/theme.css";
import "./styles/shell.css";
import "./styles/parts.css";
import "./styles/states.css";
import "./styles/controls.css";
import "./styles/tables.css";
import "./styles/run.css";
import "./styles/output.css";
import "./styles/forms.css";

storeTokenFromUrl();
syncCurrentUrl();
render(<App />, document.body);
