// Defines the custom elements that any page may use.

import "./background.js";
import "./items.js";
import "./page_viewer.js";
