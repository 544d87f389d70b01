# Tests, linters and benchmarks. The Makefile includes this.

TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/nnlua
STYLUA_BIN = $(TOOLS)/stylua/node_modules/.bin
LUALS_BIN = $(TOOLS)/lua-language-server/bin
CLANG ?= clang-22
CLANG_FORMAT ?= clang-format-22
CLANG_TIDY ?= clang-tidy-22
C_FILES = $(shell find src tests -name '*.[ch]' | sort)
LUA_FOLDERS = lua src examples tests docs

IN_TREE = NNLUA_LUA="$(LUA)" NNLUA_PROGRAM="$(abspath $(PROGRAM))" NNLUA_BUILD="$(abspath $(BUILD))" \
	LUA_PATH="$(CURDIR)/lua/?.lua;$(CURDIR)/lua/?/init.lua;$(CURDIR)/tests/?.lua;;" \
	LUA_CPATH="$(abspath $(BUILD))/?.so;;"

.PHONY: test test-packages test-peers test-in-program test-neon test-clang test-lua55 sanitize lint lint-deps format docs bench bench-deps fixtures

$(BUILD)/check_kernels: $(wildcard tests/native/kernels_*.c) tests/native/check.h \
		$(call kernel_objects,$(ISAS) wide) $(BUILD)/tensor/isa.o $(BUILD)/tensor/random.o
	$(COMPILE) $(LDFLAGS) $(filter %.c %.o,$^) -lm -o $@

$(BUILD)/embed: tests/native/embed.c $(ENGINE_OBJECTS)
	$(COMPILE) $(LUA_CFLAGS) $(LDFLAGS) $(filter %.c %.o,$^) $(LUA_LIBS) $(LIBS) -o $@

$(BUILD)/quota: tests/native/quota.c $(BUILD)/threads/cores.o
	$(COMPILE) $(LDFLAGS) $(filter %.c %.o,$^) -o $@

$(BUILD)/pace: tests/native/pace.c $(BUILD)/threads/pace.o
	$(COMPILE) $(LDFLAGS) $(filter %.c %.o,$^) -o $@

$(BUILD)/balance: tests/native/balance.c $(BUILD)/threads/balance.o
	$(COMPILE) $(LDFLAGS) $(filter %.c %.o,$^) -lm -o $@

HELPERS = $(BUILD)/check_kernels $(BUILD)/embed $(BUILD)/quota $(BUILD)/pace $(BUILD)/balance

# TESTS names LuaUnit groups or tests, as in: make test TESTS=TestFit
test: all $(HELPERS)
	@$(IN_TREE) $(LUA) tests/run.lua $(TESTS)

# Builds and installs by each route, from copies of the tree.
test-packages: all
	@$(IN_TREE) NNLUA_TESTS=tests/packages $(LUA) tests/run.lua $(TESTS)

# Checks against Python's libraries. They come from `make bench-deps`. DATA is as for `bench`.
test-peers: all
	@$(IN_TREE) DATA="$(DATA)" NNLUA_TESTS=tests/peers NNLUA_PYTHON="$(PEERS)/bin/python" $(LUA) tests/run.lua $(TESTS)

# The kernels need none of the packages that the first line stands in for.
test-neon:
	@mkdir -p $(BUILD)/neon && touch $(BUILD)/neon/checked
	$(MAKE) CC="$(CLANG) --target=aarch64-linux-gnu" BUILD=$(BUILD)/neon CFLAGS="-O2 -Werror" $(BUILD)/neon/check_kernels
	qemu-aarch64 -L /usr/aarch64-linux-gnu $(BUILD)/neon/check_kernels neon

test-clang:
	$(MAKE) CC=$(CLANG) BUILD=$(BUILD)/clang PROGRAM=$(BUILD)/clang/bin CFLAGS="-O2 -Werror" test

# Debian has no Lua 5.5, but its dkjson and LuaUnit are plain Lua.
LUA55 = $(TOOLS)/lua55
test-lua55:
	test -x $(LUA55)/bin/lua || micromamba create -q -y -p $(LUA55) -c conda-forge lua=5.5
	install -D -m 644 -t $(LUA55)/share/lua/5.5 /usr/share/lua/5.4/dkjson.lua /usr/share/lua/5.4/luaunit.lua
	$(MAKE) LUA=$(LUA55)/bin/lua LUA_CFLAGS=-I$(LUA55)/include LUA_LIBS="-L$(LUA55)/lib -Wl,-rpath,$(LUA55)/lib -llua" \
		BUILD=$(BUILD)/lua55 KERNEL_BUILD=$(BUILD) PROGRAM=$(BUILD)/lua55/bin test

# The suite runs inside the sanitized program, since stock Lua cannot load a sanitized module.
SANITIZED = $(BUILD)/sanitize
sanitize:
	$(MAKE) BUILD=$(SANITIZED) PROGRAM=$(SANITIZED)/bin FLAGS_wide="-O0 -Wno-psabi" \
		CFLAGS="-O1 -g1 -DNNLUA_POISON -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all" \
		test-in-program

test-in-program: $(PROGRAM) $(HELPERS)
	@$(IN_TREE) NNLUA_SANITIZED=1 ASAN_OPTIONS=allocator_may_return_null=1 \
		LSAN_OPTIONS=suppressions="$(CURDIR)/tests/support/leaks.supp":print_suppressions=0 \
		$(abspath $(PROGRAM)) tests/run.lua $(TESTS)

# Debian has neither of the last two, and conda-forge's StyLua cannot parse Lua 5.4.
lint-deps: | $(filter deps,$(MAKECMDGOALS))
	@sh .ci/deps install build test ci $$(command -v npm >/dev/null || echo npm)
	test -x $(STYLUA_BIN)/stylua || \
		npm install --silent --prefix $(TOOLS)/stylua @johnnymorganz/stylua-bin@2.5.2
	test -x $(LUALS_BIN)/lua-language-server || \
		micromamba create -q -y -p $(TOOLS)/lua-language-server -c conda-forge lua-language-server=3.17

TIDY_FLAGS = $(REQUIRED) $(WARNINGS) $(patsubst -I%,-isystem %,$(LUA_CFLAGS) $(filter -I%,$(MPI_FLAGS))) \
	$(call kernel_flags,baseline,32)

lint format: export PATH := $(STYLUA_BIN):$(LUALS_BIN):$(PATH)

lint: $(BUILD)/onnx.pb-c.c
	@$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)
	stylua --check $(LUA_FOLDERS)
	luacheck --quiet $(LUA_FOLDERS)
	lua-language-server --check . --checklevel Warning \
		--logpath "$(abspath $(BUILD))/types" --metapath "$(abspath $(BUILD))/types/meta"
	@printf '%s\n' $(filter %.c,$(C_FILES)) | \
		xargs -P "$$(nproc)" -I FILE $(CLANG_TIDY) --quiet FILE -- $(TIDY_FLAGS) -fno-caret-diagnostics

format:
	$(CLANG_FORMAT) -i $(C_FILES)
	stylua $(LUA_FOLDERS)

docs: all
	$(IN_TREE) $(LUA) docs/make_reference.lua > docs/reference.md

PEERS = $(TOOLS)/peers

bench-deps:
	@sh .ci/deps install build bench
	test -x $(PEERS)/bin/python || micromamba create -q -y -p $(PEERS) -c conda-forge \
		pytorch-cpu jax onnxruntime onnx scikit-learn pandas onnxscript skl2onnx cma safetensors catboost lightgbm pillow

# Both are built for this very processor: the peak must be the true one, and FANN's caller at its best.
$(BUILD)/peak: tests/bench/peak.c $(BUILD)/threads/pool.o
	$(COMPILE) -march=native -ffp-contract=fast $(filter %.c %.o,$^) -lm -o $@

$(BUILD)/time_fann: tests/bench/time_fann.c $(BUILD)/threads/pool.o
	$(COMPILE) -march=native $(filter %.c %.o,$^) -lfloatfann -lm -o $@

# ONLY keeps the rows whose name matches a regular expression, as in: make bench ONLY=forward
# DATA names a folder of outside files, which adds the rows that need them.
bench: all $(BUILD)/peak $(BUILD)/time_fann
	@test -x $(PEERS)/bin/python || { echo "The peers are missing: run make bench-deps"; exit 1; }
	@$(IN_TREE) DATA="$(DATA)" $(PEERS)/bin/python -B tests/bench/bench.py '$(ONLY)'

fixtures:
	$(PEERS)/bin/python -B tests/fixtures/make_pytorch.py > tests/fixtures/pytorch.lua
	$(PEERS)/bin/python -B tests/fixtures/make_models.py
	$(PEERS)/bin/python -B tests/fixtures/make_pictures.py
	$(PEERS)/bin/python -B tests/fixtures/make_onnx.py fixture > tests/fixtures/onnx.cases
	$(PEERS)/bin/python -B tests/fixtures/make_onnx.py garments > examples/data/garments.onnx

FUZZED = $(BUILD)/fuzz
FUZZ_SECONDS ?= 600
FUZZ_TARGETS = $(addprefix fuzz-,idx npy safetensors csv json text journal picture onnx search)
.PHONY: fuzz fuzzer $(FUZZ_TARGETS)

$(BUILD)/fuzzer: tests/fuzz/harness.c $(ENGINE_OBJECTS)
	$(COMPILE) $(LUA_CFLAGS) -fsanitize=fuzzer $(filter %.c %.o,$^) $(LUA_LIBS) $(LIBS) -o $@

fuzzer:
	$(MAKE) CC=$(CLANG) BUILD=$(FUZZED) KERNEL_CFLAGS=-fno-sanitize=all $(FUZZED)/fuzzer \
		CFLAGS="-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"

# Each reader runs for FUZZ_SECONDS. What it finds is left in build/fuzz/.
fuzz: $(FUZZ_TARGETS)
$(FUZZ_TARGETS): fuzz-%: fuzzer
	mkdir -p $(FUZZED)/$*
	$(IN_TREE) NNLUA_READER=$* NNLUA_CORPUS=$(FUZZED)/$* NNLUA_THREADS=1 $(FUZZED)/fuzzer $(FUZZED)/$* \
		-max_total_time=$(FUZZ_SECONDS) -max_len=$(if $(filter search,$*),32768,8192) -timeout=20 -detect_leaks=0 -artifact_prefix=$(FUZZED)/$*-
