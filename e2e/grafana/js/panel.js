// Takes a panel from its queries to the text, colour and link of each value, in Grafana's own order.
const { lastValueFrom } = require('rxjs');
const grafana = require('./grafana');
const { framesOf } = require('./datasource');
const { unknownSettings, usedParts } = require('./settings');

const theme = grafana.createTheme();

function colorName(color) {
  const hex = (c) => grafana.colorManipulator.asHexString(c).toLowerCase();
  const names = ['red', 'orange', 'green', 'blue', 'text'];
  return names.find((name) => color && hex(theme.visualization.getColorByName(name)) === hex(color)) ?? '';
}

function shown(display) {
  return {
    text: grafana.formattedValueToString(display),
    color: colorName(display.color),
    number: Number.isFinite(display.numeric) ? display.numeric : null,
  };
}

// A cell takes its value's colour only if the column asks for that.
function cell(field, row) {
  const value = field.values[row];
  const display = { ...field.display(value), ...(field.config.custom?.cellOptions ? {} : { color: undefined }) };
  const label = field.type === grafana.FieldType.string ? value : null;
  return { ...shown(display), label, link: field.getLinks({ valueRowIndex: row })[0]?.href };
}

// A table panel shows one frame at a time, so more than one means that a merge did not happen.
function table(frames) {
  if (frames.length > 1) {
    throw new Error(`the table has ${frames.length} frames`);
  }
  const [frame] = frames;
  if (!frame?.length) {
    return {};
  }
  return {
    columns: frame.fields.map((field) => grafana.getFieldDisplayName(field, frame, frames)),
    rows: Array.from({ length: frame.length }, (_, row) => frame.fields.map((field) => cell(field, row))),
  };
}

function stat(frames, panel, replaceVariables) {
  const { fieldConfig, options } = panel;
  const values = grafana.getFieldDisplayValues({ data: frames, reduceOptions: options.reduceOptions, fieldConfig, replaceVariables, theme });
  return { stats: values.map((value) => shown(value.display)) };
}

function graph(frames) {
  const series = frames.map((frame) => {
    const field = frame.fields.at(-1);
    return {
      name: grafana.getFieldDisplayName(field, frame, frames),
      ownAxis: field.config.custom?.axisPlacement === 'hidden',
      points: field.values.map((value) => (value === null ? null : shown(field.display(value)))),
    };
  });
  return { series };
}

const kinds = { table, stat, timeseries: graph, 'state-timeline': graph };

async function renderPanel(view, panel, replaceVariables) {
  const answers = await framesOf(view, panel.targets, replaceVariables);
  const transformed = await lastValueFrom(grafana.transformDataFrame(panel.transformations ?? [], answers, { interpolate: replaceVariables }));
  const frames = grafana.applyFieldOverrides({ data: transformed, fieldConfig: panel.fieldConfig, replaceVariables, theme, timeZone: 'utc' });
  return {
    title: panel.title,
    unknownSettings: unknownSettings(panel),
    used: usedParts(panel, answers, transformed),
    ...kinds[panel.type](frames, panel, replaceVariables),
  };
}

module.exports = { renderPanel };
