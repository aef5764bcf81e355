/** Shell, Lua and pictures live in their own files. The bundler and the test runner inline them as text. */
declare module "*?raw" {
  const text: string;
  export default text;
}
