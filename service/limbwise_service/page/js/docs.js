// The API's reference.

// "Try it out" would fill each field of the form with its example, and so send a made-up pose with the user's video.
// Here a field starts empty, with its example beside it, and an empty field is not sent.
const startEmpty = (Field, { React }) => {
  function EmptyField(props) {
    const [example] = React.useState(props.value);
    const isList = props.schema.get("type") === "array";
    React.useEffect(() => void props.onChange(isList ? [] : ""), []);
    const field = React.createElement(Field, { ...props, dispatchInitialValue: false });
    const note = !isList && example && React.createElement("p", null, `For example: ${example}`);
    return React.createElement("div", null, field, note);
  }
  return (props) => React.createElement(props.dispatchInitialValue ? EmptyField : Field, props);
};

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#reference",
  deepLinking: true,
  validatorUrl: null, // The default sends the document's address to another site.
  plugins: [() => ({ wrapComponents: { JsonSchemaForm: startEmpty, ParameterIncludeEmpty: () => () => null } })],
});
