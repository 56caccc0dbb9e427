// Reads a list of views as JSON, and prints what each would show. render_test.go has the types of both.
const fs = require('node:fs');
const { choices, legend, query } = require('./datasource');
const { renderPanel } = require('./panel');
const { interpolator, variablesOf } = require('./variables');

async function renderView(view) {
  const dashboard = JSON.parse(fs.readFileSync(view.file, 'utf8'));
  const interpolate = interpolator(variablesOf(dashboard, view));
  const screen = { choices: {}, annotations: [], panels: [] };
  for (const variable of dashboard.templating.list.filter(({ type }) => type === 'query')) {
    screen.choices[variable.name] = await choices(view, interpolate(variable.query));
  }
  for (const { expr, titleFormat, textFormat } of dashboard.annotations.list) {
    const series = await query(view, interpolate(expr), false);
    screen.annotations.push(...series.map(({ labels }) => legend(`${titleFormat}: ${textFormat}`, labels)));
  }
  for (const panel of dashboard.panels) {
    try {
      screen.panels.push(await renderPanel(view, panel, interpolate));
    } catch (cause) {
      throw new Error(`${dashboard.title}, ${panel.title}`, { cause });
    }
  }
  return screen;
}

async function main() {
  const screens = [];
  for (const view of JSON.parse(fs.readFileSync(0, 'utf8'))) {
    screens.push(await renderView(view));
  }
  process.stdout.write(JSON.stringify(screens));
}

main();
