// Stands in for Grafana's template service, for the variables and formats that the dashboards use.

// variablesOf returns the value of each variable in a view. One that the view leaves out has the dashboard's default.
function variablesOf(dashboard, view) {
  const values = {
    __interval: `${view.step}s`,
    __rate_interval: `${4 * view.step}s`,
    __range: `${view.to - view.from}s`,
    __url_time_range: `from=${view.from * 1000}&to=${view.to * 1000}`,
  };
  for (const variable of dashboard.templating.list) {
    const byDefault = variable.current?.value === '$__all' ? variable.allValue : undefined;
    values[variable.name] = view.variables[variable.name] ?? byDefault;
  }
  return values;
}

const formats = {
  plain: (name, value) => value,
  percentencode: (name, value) => encodeURIComponent(value),
  queryparam: (name, value) => `var-${name}=${encodeURIComponent(value)}`,
};

// interpolator returns a function of the kind that @grafana/data calls. In a link, scoped has the cell.
function interpolator(values) {
  return (text, scoped) =>
    text.replace(/\$([a-z_]+)|\$\{([a-z_.]+)(?::(\w+))?\}/g, (whole, bare, braced, format = 'plain') => {
      const name = bare ?? braced;
      const cell = scoped?.__dataContext?.value;
      const field = name === '__value.raw' ? cell?.field : cell?.frame.fields.find((f) => name === `__data.fields.${f.name}`);
      const value = field ? field.values[cell.rowIndex] : values[name];
      if (value === undefined || !formats[format]) {
        throw new Error(`${whole} has no value in ${text}`);
      }
      return formats[format](name, value);
    });
}

module.exports = { variablesOf, interpolator };
