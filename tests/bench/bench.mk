# make bench BENCH_ARGS='--quick'; BENCH_ARGS=--help lists the options.
BENCH_TOOLS := $(BUILD)/tests/bench/load $(BUILD)/tests/bench/bare

.PHONY: bench bench-packages

bench: $(BINARY) $(BENCH_TOOLS) $(NODE_MODULES) | bench-packages
	@FRESHET_BINARY=$(abspath $(BINARY)) FRESHET_BENCH_TOOLS=$(abspath $(BUILD)/tests/bench) \
		node tests/bench/main.mjs $(BENCH_ARGS)

$(BENCH_TOOLS): %: %.o
	@echo "link $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell pkg-config --libs libevent_core libevent_extra glib-2.0)

bench-packages: test-packages
	@command -v valkey-server >/dev/null || command -v redis-server >/dev/null || \
		$(INSTALL_PACKAGES) redis-server
	@tests/bench/install-postgres
