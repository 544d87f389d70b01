# make          builds ./nnlua, and the module for stock Lua in build/
# make deps     installs what is missing (Debian and Ubuntu)
# make run      runs the XOR example
# make install, uninstall, dist, clean
# tests/checks.mk has the tests, linters and benchmarks.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LUADIR ?= $(PREFIX)/share/lua/$(LUA_VERSION)
LIBDIR ?= $(PREFIX)/lib/lua/$(LUA_VERSION)

BUILD ?= build
KERNEL_BUILD ?= $(BUILD)
PROGRAM ?= nnlua
MODULE = $(BUILD)/nnlua/core.so

ONNX_PROTO ?= /usr/include/onnx/onnx.proto

LUA ?= lua5.4
LUA_VERSION := $(or $(shell $(LUA) -e 'print(_VERSION:sub(5))' 2>/dev/null),5.4)
LUA_CFLAGS ?= $(shell pkg-config --cflags lua$(LUA_VERSION) 2>/dev/null)
# With a static library the program starts sooner, and calls into Lua are quicker.
static_if_there = $(or $(wildcard $(shell $(CC) -print-file-name=lib$(1).a)),-l$(1))
LUA_LIBS ?= $(call static_if_there,lua$(LUA_VERSION))

CFLAGS ?= -O2 -g
WARNINGS = -Wall -Wextra -Wshadow -Wmissing-prototypes -Wvla
# These stand apart from CFLAGS, which packagers replace.
REQUIRED = -std=c23 -D_GNU_SOURCE -Isrc -isystem $(BUILD) -fPIC -fvisibility=hidden -fno-plt -fno-math-errno \
	-ffp-contract=off -pthread
COMPILE = $(CC) $(REQUIRED) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) -pthread $(CFLAGS) $(LDFLAGS)
IMAGE_LIBS = png jpeg exif
OTHER_LIBS = -lcsv -ljson-c -lprotobuf-c -lutf8proc -lz -lm
LIBS = $(IMAGE_LIBS:%=-l%) $(OTHER_LIBS)

# In `make deps run`, there may be no compiler to ask yet.
MACHINE := $(shell $(CC) -dumpmachine 2>/dev/null || uname -m)
ISAS = baseline $(if $(filter x86_64%,$(MACHINE)),avx2 avx512) $(if $(filter aarch64%,$(MACHINE)),neon)
FLAGS_avx2 = -mavx2 -mfma -mbmi -mbmi2
FLAGS_avx512 = $(FLAGS_avx2) -mavx512f -mavx512dq -mavx512bw -mavx512vl
# GCC interleaves independent chains of vector operations only when asked.
KERNEL_CFLAGS := $(if $(findstring clang,$(CC) $(shell $(CC) --version 2>/dev/null)),,-fschedule-insns -fsched-pressure)
FLAGS_wide = -O1 -g0 -Wno-psabi
kernel_flags = -DISA=$(1) -DISA_$(1) -DFLOAT_BITS=$(2) $(FLAGS_$(1))
kernel_objects = $(foreach isa,$(1),$(KERNEL_BUILD)/kernels/$(isa)-32.o $(KERNEL_BUILD)/kernels/$(isa)-64.o)
objects = $(patsubst src/%.c,$(BUILD)/%.o,$(wildcard $(1)))

FOLDERS = threads tensor ops program train io binding binding/model binding/data binding/system
ENGINE_OBJECTS = $(call kernel_objects,$(ISAS)) $(call objects,$(FOLDERS:%=src/%/*.c)) $(BUILD)/onnx.pb-c.o
HOST_OBJECTS = $(call objects,src/host/*.c) $(BUILD)/embedded.o
LIBRARY = $(shell find lua/nnlua -name '*.lua' | sort)
HOST_LIBRARY = $(filter-out %/embed.lua,$(wildcard src/host/*.lua))

.PHONY: all deps run install uninstall dist clean
.DELETE_ON_ERROR:

# The optional module for sweeps across machines, built where Open MPI is installed.
MPI_FLAGS := $(shell pkg-config --cflags --libs ompi-c 2>/dev/null)
MPI_MODULE = $(if $(MPI_FLAGS),$(BUILD)/nnlua/mpi.so)

all: $(PROGRAM) $(MODULE) $(MPI_MODULE)

deps:
	@sh .ci/deps install build test $(filter clang-22,$(CC))

run: all
	$(abspath $(PROGRAM)) examples/xor.lua

# In `make -j deps run`, nothing may start before the packages are there.
$(BUILD)/checked: | $(filter deps,$(MAKECMDGOALS))
	@CC="$(CC)" LUA="$(LUA)" ONNX_PROTO="$(ONNX_PROTO)" FLAGS="$(CPPFLAGS) $(LUA_CFLAGS)" sh .ci/deps check
	@mkdir -p $(@D) && touch $@

$(BUILD)/%.o: src/%.c | $(BUILD)/checked
	@mkdir -p $(@D)
	$(COMPILE) $(LUA_CFLAGS) -c $< -o $@

$(call kernel_objects,$(ISAS) wide): $(KERNEL_BUILD)/kernels/%.o: src/kernels/variant.c | $(BUILD)/checked
	@mkdir -p $(@D)
	$(COMPILE) $(KERNEL_CFLAGS) $(call kernel_flags,$(word 1,$(subst -, ,$*)),$(word 2,$(subst -, ,$*))) -c $< -o $@

$(BUILD)/onnx.pb-c.c: | $(BUILD)/checked
	protoc-c --c_out=$(BUILD) -I$(dir $(ONNX_PROTO)) $(ONNX_PROTO)

$(BUILD)/binding/system/read_onnx.o $(BUILD)/binding/system/write_onnx.o: $(BUILD)/onnx.pb-c.c

$(BUILD)/embedded.c: src/host/embed.lua $(LIBRARY) $(HOST_LIBRARY) | $(BUILD)/checked
	@mkdir -p $(BUILD)/bytecode
	@$(LUA) $< $(BUILD)/bytecode $(filter-out $<,$^) > $@

$(BUILD)/embedded.o $(BUILD)/onnx.pb-c.o: %.o: %.c
	$(COMPILE) $(LUA_CFLAGS) -c $< -o $@

# -E lets C modules find Lua's functions in the program.
$(PROGRAM): $(HOST_OBJECTS) $(ENGINE_OBJECTS)
	$(LINK) -Wl,-E $^ $(LUA_LIBS) $(foreach name,$(IMAGE_LIBS),-Wl,--exclude-libs,lib$(name).a \
		$(call static_if_there,$(name))) $(OTHER_LIBS) -ldl -o $@

# The module's fork handler outlives a Lua state, so it must never be unloaded.
$(MODULE): $(ENGINE_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-z,nodelete $^ $(LIBS) -o $@

$(BUILD)/nnlua/mpi.so: src/mpi/module.c | $(BUILD)/checked
	@mkdir -p $(@D)
	$(COMPILE) $(LUA_CFLAGS) $(LDFLAGS) -shared -Wl,-z,nodelete $< $(MPI_FLAGS) -o $@

install: all
	install -D -m 755 $(PROGRAM) "$(DESTDIR)$(BINDIR)/nnlua"
	install -D -m 755 -t "$(DESTDIR)$(LIBDIR)/nnlua" $(MODULE) $(MPI_MODULE)
	cd lua && find nnlua -name '*.lua' | while read -r file; do \
		(cd .. && install -D -m 644 "lua/$$file" "$(DESTDIR)$(LUADIR)/$$file") || exit; done

uninstall:
	rm -rf "$(DESTDIR)$(BINDIR)/nnlua" "$(DESTDIR)$(LIBDIR)/nnlua" "$(DESTDIR)$(LUADIR)/nnlua"

VERSION = $(shell sed -n 's/.*version = "\([0-9.]*\)".*/\1/p' lua/nnlua/init.lua)

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/nnlua-$(VERSION).tar.gz --owner=0 --group=0 --transform 's,^,nnlua-$(VERSION)/,' \
		Makefile LICENSE *.md *.rockspec docs examples lua src tests .ci .clang-* .lua*rc* .stylua.toml

clean:
	rm -rf $(BUILD) $(PROGRAM)

-include tests/checks.mk
-include $(wildcard $(KERNEL_BUILD)/kernels/*.d $(BUILD)/*.d $(BUILD)/*/*.d $(BUILD)/binding/*/*.d)
