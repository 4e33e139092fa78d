-- Redis runs Lua 5.1. The files of cfstruct/src/lua are joined into one library, in which each sees those before it.
std = "lua51"
read_globals = {
  "redis", "struct", "cmsgpack", "bit", "LIBRARY", "load_functions",
  "db", "header", "records", "segments", "indexes", "searches", "lists", "temporary",
  "subsets", "groups", "marks", "triggers", "messages", "surveys", "doubts", "epochs", "rebuild",
  "retained", "subscriptions",
}
globals = { "state", "entries" }
