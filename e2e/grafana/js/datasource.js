// Stands in for Grafana's Prometheus data source: it asks Prometheus, and shapes the answers into the same frames.
const { FieldType } = require('./grafana');

async function ask(view, path, parameters) {
  const response = await fetch(`${view.prometheus}/api/v1/${path}?${new URLSearchParams(parameters)}`);
  const reply = await response.json();
  if (reply.status !== 'success') {
    throw new Error(`${reply.error}: ${JSON.stringify(parameters)}`);
  }
  return reply.data;
}

// query returns series, each with its labels and its samples by time.
async function query(view, expr, instant) {
  const { result } = instant
    ? await ask(view, 'query', { query: expr, time: view.to })
    : await ask(view, 'query_range', { query: expr, start: view.from, end: view.to, step: view.step });
  return result.map((series) => ({
    labels: series.metric,
    samples: new Map((series.values ?? [series.value]).map(([time, value]) => [time, Number(value.replace('Inf', 'Infinity'))])),
  }));
}

// choices returns what a variable's list offers.
async function choices(view, definition) {
  const [, selector, label] = definition.match(/^label_values\((.+), (\w+)\)$/);
  return ask(view, `label/${label}/values`, { 'match[]': selector, start: view.from, end: view.to });
}

function legend(format, labels) {
  return format.replace(/\{\{(\w+)\}\}/g, (whole, name) => labels[name] ?? whole);
}

function field(name, type, values, more) {
  return { name, type, values, config: {}, ...more };
}

// A table has a text column for each label. With several queries, the column of values is named after its query.
function tableFrame(view, target, series, valueName) {
  const labels = [...new Set(series.flatMap((s) => Object.keys(s.labels).sort()))];
  const fields = [
    field('Time', FieldType.time, series.map(() => view.to * 1000)),
    ...labels.map((label) => field(label, FieldType.string, series.map((s) => s.labels[label] ?? ''))),
    field(valueName, FieldType.number, series.map((s) => s.samples.get(view.to))),
  ];
  return { refId: target.refId, fields, length: series.length };
}

// A step without a sample is null.
function seriesFrame(view, target, series) {
  const times = [];
  for (let time = target.instant ? view.to : view.from; time <= view.to; time += view.step) {
    times.push(time);
  }
  const config = target.legendFormat ? { displayNameFromDS: legend(target.legendFormat, series.labels) } : {};
  const fields = [
    field('Time', FieldType.time, times.map((time) => time * 1000)),
    field('Value', FieldType.number, times.map((time) => series.samples.get(time) ?? null), { labels: series.labels, config }),
  ];
  return { refId: target.refId, fields, length: times.length };
}

async function framesOf(view, targets, interpolate) {
  const frames = [];
  for (const target of targets) {
    const series = await query(view, interpolate(target.expr), target.instant);
    if (target.format === 'table') {
      frames.push(tableFrame(view, target, series, targets.length > 1 ? `Value #${target.refId}` : 'Value'));
    } else {
      frames.push(...series.map((s) => seriesFrame(view, target, s)));
    }
  }
  return frames;
}

module.exports = { choices, framesOf, legend, query };
