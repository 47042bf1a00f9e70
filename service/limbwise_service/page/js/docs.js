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

// The button that adds a file to a list would say "Add string item".
const labelFileLists = (List, { React }) => {
  const labelled = (Button) => (props) =>
    React.createElement(Button, props, props.className.includes("item-add") ? "Add a file" : props.children);
  let FileButton;
  return (props) => {
    if (props.schema.getIn(["items", "format"]) !== "binary") return React.createElement(List, props);
    FileButton ??= labelled(props.getComponent("Button"));
    const getComponent = (name, ...rest) => (name === "Button" ? FileButton : props.getComponent(name, ...rest));
    return React.createElement(List, { ...props, getComponent });
  };
};

// Swagger UI takes minutes to highlight a result, and reads a video as text. Such a body is offered as a file.
const LONGEST_SHOWN = 30_000; // characters
const PREVIEW = 2000;
const offerFiles = (Body, { React }) => {
  const { createElement: el } = React;
  function FileBody({ content, contentType, url, headers }) {
    const blob = React.useMemo(() => new Blob([content], { type: contentType }), [content]);
    const href = React.useMemo(() => URL.createObjectURL(blob), [blob]);
    React.useEffect(() => () => URL.revokeObjectURL(href), [href]);
    const disposition = String(headers["content-disposition"] ?? "");
    const download = disposition.match(/filename="([^"]*)"/)?.[1] ?? url.split(/[?#]/)[0].split("/").at(-1);
    const preview =
      typeof content === "string"
        ? el("pre", { className: "microlight" }, content.slice(0, PREVIEW), content.length > PREVIEW && " …")
        : /^image\//.test(contentType) && el("img", { src: href, alt: "", width: 320 });
    const link = el("a", { href, download }, `Download ${download}`);
    const size = ` (${blob.size.toLocaleString("en")} bytes)`;
    return el("div", null, el("h5", null, "Response body"), el("p", null, link, size), preview);
  }
  return (props) => {
    const isFile = props.content instanceof Blob ? props.content.size > 0 : props.content?.length > LONGEST_SHOWN;
    return el(isFile ? FileBody : Body, props);
  };
};

const wrapComponents = {
  JsonSchemaForm: startEmpty,
  JsonSchema_array: labelFileLists,
  ParameterIncludeEmpty: () => () => null,
  responseBody: offerFiles,
};

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#reference",
  deepLinking: true,
  validatorUrl: null, // The default sends the document's address to another site.
  plugins: [() => ({ wrapComponents })],
  // Only the text is shown, and Swagger UI would copy every number of the parsed result into its store.
  responseInterceptor: (reply) => (reply.url.includes("/v1/") ? { ...reply, body: null, obj: null } : reply),
});
