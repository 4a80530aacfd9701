// A report in a frame, with the buttons that save and print it.

import { getPart, saveFile } from "./dom.js";

export class Report {
  constructor(section = document.getElementById("report")) {
    this.section = section;
    this.frame = section.querySelector("iframe");
    getPart(section, "save").onclick = () => saveFile(this.frame.srcdoc, this.name, "text/html");
    getPart(section, "print").onclick = () => this.print();
    window.addEventListener("keydown", (event) => {
      if (event.key !== "p" || !(event.ctrlKey || event.metaKey) || !section.checkVisibility()) return;
      event.preventDefault();
      this.print();
    });
    window.addEventListener("beforeprint", () => section.checkVisibility() && this.#replacePrintedPage());
    const resizeFrame = () => {
      const height = this.frame.contentDocument.body?.offsetHeight;
      if (height) this.frame.style.height = `${height + 4}px`;
    };
    this.frame.onload = resizeFrame;
    window.addEventListener("resize", resizeFrame);
  }

  show(html, name) {
    this.name = name;
    this.section.hidden = false;
    this.frame.srcdoc = html;
  }

  /** Prints the report alone. Browsers name the PDF after the title of the top document. */
  print() {
    const { title } = document;
    document.title = this.name.replace(/\.html$/, "");
    this.frame.contentWindow.print();
    document.title = title;
  }

  /** Printing from the browser's menu gives the report too. A frame would not break into pages. */
  #replacePrintedPage() {
    const { head, body } = this.frame.contentDocument;
    const copy = document.createElement("div");
    copy.id = "printed";
    copy.innerHTML = "<style>body > :not(#printed) { display: none !important; }</style>";
    copy.append(...[...head.querySelectorAll("style"), ...body.children].map((node) => document.importNode(node, true)));
    const sheets = [...document.styleSheets];
    for (const sheet of sheets) sheet.disabled = true;
    document.body.append(copy);
    const restorePage = () => {
      copy.remove();
      for (const sheet of sheets) sheet.disabled = false;
    };
    window.addEventListener("afterprint", restorePage, { once: true });
  }

  hide() {
    this.section.hidden = true;
    this.frame.removeAttribute("srcdoc");
  }
}
