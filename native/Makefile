# Builds all of Berm's C, with GNU make 3.81 or later. It writes only below OUT, whose path must have
# no space. Objects are not rebuilt when an option changes, so give each set of options its own OUT.
#
#   make OUT=FOLDER JAVA_HOME=JDK all     the programs and libraries, directly in OUT
#   make OUT=FOLDER JAVA_HOME=JDK check   the same with warnings as errors, for this CPU and ARM64
#   make OUT=FOLDER JAVA_HOME=JDK CLASSES=FOLDER jar   what the jar carries, below CLASSES
#   make OUT=FOLDER remote-guests         berm-guest-CPU, for each other CPU that has a compiler here
#   make OUT=FOLDER JAVA_HOME=JDK SANITIZE=1 all       under ASan and UBSan; see sanitize/sanitize.mk

ifndef OUT
$(error name the folder to build in with OUT=FOLDER)
endif
OBJECTS = $(OUT)/objects
OPTIMIZE = -O2
WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Werror
SYSTEM := $(if $(filter Darwin,$(shell uname -s)),macos,linux)

# Takes folders, and files without their .c.
objects = $(patsubst %.c,$(OBJECTS)/%.o,$(sort $(wildcard $(1:=/*.c) $(1:=.c))))

FLAGS = -std=gnu17 $(OPTIMIZE) -I. -isystem '$(JAVA_HOME)/include' \
  -isystem '$(JAVA_HOME)/include/linux' -isystem '$(JAVA_HOME)/include/darwin'
LIBRARY_PARTS = berm-init berm-files berm-request libberm.so

ifeq ($(SYSTEM),linux)
CPU := $(shell uname -m)
FLAGS += -D_GNU_SOURCE -ffunction-sections
PROGRAM = -static -s -Wl,--gc-sections
LIBRARY_PARTS += berm-fuse berm-guest libstat.so
INIT = $(filter-out %/main.o,$(call objects,common init overlay-rename gate journal))

$(OUT)/berm-init: $(INIT) $(call objects,client init/main mount archive broker engine)
$(OUT)/berm-guest: $(INIT) $(call objects,guest mount/mounts request/request)
$(OUT)/berm-fuse: $(call objects,fuse common/fd common/process)
$(OUT)/berm: $(call objects,launcher client common/channel)
$(OUT)/libberm.so: $(call objects,jni)
$(OUT)/libberm.so: LINK = -shared -s -ldl
$(OUT)/libstat.so: $(call objects,guest/libstat)
# Every program under gVisor loads this, and each mapping is slow there.
$(OUT)/libstat.so: LINK = -shared -s -nostartfiles -Wl,-z,noseparate-code
$(call objects,jni guest/libstat): FLAGS += -fPIC
else
# The JDK's, which may be x86_64 on Apple's processors.
CPU = $(shell lipo -archs '$(JAVA_HOME)/bin/java')
TARGET = -arch $(CPU) -mmacosx-version-min=13.0
# The calls that only macOS has. The tests name a stand-in, to run the rest on Linux.
DARWIN = macos/common/darwin.c
FLAGS += -DBERM_MACOS -fPIC -fvisibility=hidden
PORT = $(call objects,macos/common)

$(OUT)/berm-init: $(call objects,macos/init init/running_command client common/channel) $(PORT)
$(OUT)/berm: $(call objects,launcher client common/channel) $(PORT)
$(OUT)/libberm.so: $(call objects,macos/jni jni/libc jni/sha256) $(PORT)
$(OUT)/libberm.so: LINK = -shared
endif
$(OUT)/berm-files: $(call objects,files archive)
$(OUT)/berm-request: $(call objects,request)

ifdef SANITIZE
include sanitize/sanitize.mk
endif

COMPILE = mkdir -p $(@D) && $(CC) $(TARGET) $(FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<
LINK = $(PROGRAM)
PARTS = $(addprefix $(OUT)/,$(LIBRARY_PARTS) berm)

.DEFAULT_GOAL = all
.PHONY: all library jar check remote-guests
.SUFFIXES:

all: $(PARTS)

library: $(filter-out $(OUT)/berm,$(PARTS))

jar:
	$(MAKE) OBJECTS=$(OBJECTS) OUT=$(CLASSES)/dev/berm/core/os/$(SYSTEM)-$(CPU:arm64=aarch64) library

check:
	$(MAKE) OUT=$(OUT)/check CFLAGS='$(WARNINGS)' all
	$(MAKE) OUT=$(OUT)/arm64 CFLAGS='$(WARNINGS)' CC=aarch64-linux-gnu-gcc all

# A compiler without a static C library prints the name that it was given.
remote-guests:
	for cpu in $(filter-out $(if $(filter linux,$(SYSTEM)),$(CPU)),x86_64 aarch64); do \
	  [ -f "$$($$cpu-linux-gnu-gcc -print-file-name=libc.a 2>/dev/null)" ] || continue; \
	  $(MAKE) SYSTEM=linux CC=$$cpu-linux-gnu-gcc OUT=$(OBJECTS)/$$cpu OBJECTS=$(OBJECTS)/$$cpu \
	    $(OBJECTS)/$$cpu/berm-guest && \
	    cp $(OBJECTS)/$$cpu/berm-guest $(OUT)/berm-guest-$$cpu || exit; \
	done

$(PARTS):
	mkdir -p $(@D) && $(CC) $(TARGET) -o $@ $^ $(LINK)

$(OBJECTS)/%.o: %.c Makefile
	$(COMPILE)

$(OBJECTS)/macos/common/darwin.o: $(DARWIN) Makefile
	$(COMPILE)

-include $(patsubst %.c,$(OBJECTS)/%.d,$(wildcard */*.c */*/*.c))
