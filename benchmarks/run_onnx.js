// Prints an exported model's predictions for a JSON file of records, with no Python.
const fs = require("fs");
const ort = require("onnxruntime-web");

async function main(modelPath, rowsPath) {
  const session = await ort.InferenceSession.create(fs.readFileSync(modelPath));
  const rows = JSON.parse(fs.readFileSync(rowsPath, "utf8"));
  const feeds = {};
  for (const { name, type } of session.inputMetadata) {
    const missing = type === "string" ? "" : NaN;
    const cells = rows.map((row) => row[name] ?? missing);
    feeds[name] = new ort.Tensor(type, cells, [rows.length]);
  }
  const outputs = await session.run(feeds);
  console.log(JSON.stringify(Array.from(outputs[session.outputNames[0]].data)));
}

main(...process.argv.slice(2));
