// Grafana passes over a setting that it does not know, or that matches nothing. These functions find such settings.
const grafana = require('./grafana');

// unknownSettings lists the transformations, properties and units that this release does not have.
function unknownSettings(panel) {
  const { defaults, overrides } = panel.fieldConfig;
  const { custom = {}, ...standard } = defaults;
  const properties = [
    ...Object.entries(standard).map(([id, value]) => ({ id, value })),
    ...Object.keys(custom).map((path) => ({ id: `custom.${path}` })),
    ...overrides.flatMap((override) => override.properties),
  ];
  const units = properties.filter(({ id }) => id === 'unit').map(({ value }) => value);
  return [
    ...(panel.transformations ?? []).map(({ id }) => id).filter((id) => !grafana.standardTransformersRegistry.getIfExists(id)),
    ...properties.map(({ id }) => id).filter((id) => !grafana.standardFieldConfigEditorRegistry.getIfExists(id)),
    ...units.filter((unit) => !grafana.getValueFormatterIndex()[unit]),
  ];
}

// usedParts says of each query, override and sort key whether it had anything to work on.
function usedParts(panel, answers, frames) {
  const fields = frames.flatMap((frame) => frame.fields.map((field) => [field, frame, frames]));
  const used = {};
  for (const { refId } of panel.targets) {
    const values = answers.filter((frame) => frame.refId === refId).flatMap((frame) => frame.fields.at(-1).values);
    used[`query ${refId}`] = values.some(Number.isFinite);
  }
  for (const { matcher } of panel.fieldConfig.overrides) {
    const matches = grafana.getFieldMatcher(matcher);
    used[`override of ${matcher.options}`] = fields.some((field) => matches(...field));
  }
  for (const { displayName } of panel.options.sortBy ?? []) {
    used[`sorting by ${displayName}`] = fields.some((field) => grafana.getFieldDisplayName(...field) === displayName);
  }
  return used;
}

module.exports = { unknownSettings, usedParts };
