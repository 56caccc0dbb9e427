// Loads @grafana/data, and fills the two registries that Grafana's own page fills when it starts.
const { JSDOM } = require('jsdom');

const { window } = new JSDOM('', { url: 'http://localhost/' });
globalThis.window = window;
globalThis.document = window.document;
globalThis.navigator ??= window.navigator;

const data = require('@grafana/data');

// Older releases take the transformer itself from the registry, and newer ones call it to load it.
const transformers = new Map(Object.values(data.standardTransformers).map((t) => [t.id, t]));
data.standardTransformersRegistry.setInit(() =>
  [...transformers].map(([id, t]) => ({ id, name: id, transformation: Object.assign(() => t, { operator: t.operator, defaultOptions: t.defaultOptions }) }))
);

// A default reaches text fields too, unless it says otherwise here. An override reaches whatever it matches.
const anyField = () => true;
const numbers = (field) => field.type === data.FieldType.number;
const allButTime = (field) => field.type !== data.FieldType.time;

function standard(id, process, shouldApply) {
  return { id, name: id, path: id, process, shouldApply, settings: {} };
}

// These belong to the panels, which are not in @grafana/data. They are passed on as they are.
function custom(path) {
  return { ...standard(`custom.${path}`, data.identityOverrideProcessor, anyField), path, isCustom: true };
}

data.standardFieldConfigEditorRegistry.setInit(() => [
  standard('unit', data.stringOverrideProcessor, anyField),
  standard('min', data.numberOverrideProcessor, numbers),
  standard('max', data.numberOverrideProcessor, numbers),
  standard('decimals', data.numberOverrideProcessor, numbers),
  standard('color', data.identityOverrideProcessor, anyField),
  standard('noValue', data.stringOverrideProcessor, anyField),
  standard('links', data.dataLinksOverrideProcessor, anyField),
  standard('mappings', data.valueMappingsOverrideProcessor, allButTime),
  standard('thresholds', data.thresholdsOverrideProcessor, anyField),
  ...['axisPlacement', 'cellOptions', 'drawStyle', 'fillOpacity', 'lineStyle', 'lineWidth', 'stacking'].map(custom),
]);

module.exports = data;
