std = "lua54"
max_line_length = 120
read_globals = { "freshet" }

-- What the sandbox leaves out.
not_globals = {
  "collectgarbage", "coroutine", "debug", "dofile", "io", "load", "loadfile", "os", "package", "warn", "xpcall",
  "math.randomseed", "string.dump",
}

files["conf"] = { read_globals = { "env" } }
files["scripts/definitions"] = { globals = { "env", "expect", "freshet", "test" }, unused_args = false, max_line_length = false }
