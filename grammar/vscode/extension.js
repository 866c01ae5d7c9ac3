const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const server = { command: workspace.getConfiguration("scaffoldlang").get("command"), args: ["lsp"] };
  client = new LanguageClient("scaffoldlang", server, { documentSelector: [{ language: "scaf" }] });
  return client.start();
};

exports.deactivate = () => client?.stop();
