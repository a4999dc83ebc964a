# make SANITIZE=1, for the tests on Linux: the programs under ASan and UBSan, and libberm.so under
# UBSan. A report ends its process, and is appended to OUT/sanitize/reports, a file of zero bytes.
#
# ASan cannot be linked statically, and berm-init starts in a root that has no C library. So it
# inherits a descriptor of OUT/sanitize, and finds its loader and libraries through /proc/self/fd.
# Where Landlock denies the symbolizer, pass the offsets in a report to addr2line.
# No descriptor reaches a guest, so berm-guest is not built.
# berm-fuse reports on standard error: its open of that file would be logged as a refused write.

RUNTIME = $(abspath $(OUT))/sanitize
RUNTIME_FD = 63
RUNTIME_PATH = /proc/self/fd/$(RUNTIME_FD)
SANITIZERS = -fsanitize=address,undefined

OPTIMIZE = -O1
FLAGS += -g $(SANITIZERS) -fno-sanitize-recover=all -fno-omit-frame-pointer \
  -DRUNTIME_FOLDER='"$(RUNTIME)"' -DRUNTIME_FD=$(RUNTIME_FD)
# Before GCC 14, ASan crashes at random in a position-independent program if vm.mmap_rnd_bits is 32.
PROGRAM = $(SANITIZERS) -no-pie -static-libasan -static-libubsan -static-libgcc
LIBRARY_PARTS = berm-init berm-files berm-fuse libberm.so

$(OUT)/berm-init $(OUT)/berm-files $(OUT)/berm: $(call objects,sanitize/reports) | $(RUNTIME)/reports
$(OUT)/berm-init: LINK = $(PROGRAM) -Wl,--dynamic-linker=$(RUNTIME_PATH)/ld.so,-rpath=$(RUNTIME_PATH)

# ASan would have to be loaded before the JVM.
$(OUT)/libberm.so: $(call objects,sanitize) | $(RUNTIME)/reports
$(OUT)/libberm.so: LINK = -shared $(SANITIZERS) -Wl,--wrap=dlsym -ldl
$(OUT)/libberm.so $(call objects,jni sanitize): SANITIZERS = -fsanitize=undefined
$(call objects,sanitize): FLAGS += -fPIC

$(RUNTIME)/reports:
	mkdir -p $(@D)
	cp "$$(ldd /bin/sh | awk '/^\t\// { print $$1 }')" $(@D)/ld.so
	for name in libc.so.6 libm.so.6; do cp "$$($(CC) -print-file-name=$$name)" $(@D); done
	head -c 65536 /dev/zero >$@ && chmod 666 $@
