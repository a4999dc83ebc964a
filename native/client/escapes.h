// Filters a sandbox's output on its way to the user's terminal, so that it can neither set nor read
// the clipboard.
//
// Terminals have many control strings for the clipboard, and each parses them a little differently.
// So only the strings that are known to be harmless pass, and the filter relies on no terminal's
// state: an ESC is never written without the bytes that settle its meaning.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

enum { BEL = 7, CAN = 0x18, SUB = 0x1a, ESC = 0x1b, DEL = 0x7f, MAX_HELD = 48 };

// The most that so many bytes can become.
#define FILTERED_SIZE(count) (3 * (count) + MAX_HELD + 8)

// It starts out zeroed.
struct escapes {
  bool refused_clipboard;
  enum { IN_TEXT, IN_CSI, IN_START, IN_REFUSED } state;
  bool wrapped, after_9d;
  unsigned missing, character; // of a UTF-8 sequence
  size_t count;
  char held[MAX_HELD]; // what has followed an ESC
};

// How strings start, after the ESC. A final ; also stands for the end, and # for any parameters.
static const char *const HARMLESS[] = {
    // Titles, the current folder and links.
    "]0;", "]1;", "]2;", "]6;", "]7;", "]8;", "k",
    // Colours, the pointer and the size of text. The Linux console has ]P and ]R.
    "]4;", "]5;", "]10;", "]11;", "]12;", "]17;", "]19;", "]21;", "]22;", "]66;", "]104;", "]105;",
    "]110;", "]111;", "]112;", "]117;", "]119;", "]P", "]R",
    // Notifications, progress, and the marks of a shell's prompt.
    "]9;", "]99;", "]777;notify;", "]21337;", "]133;", "]633;", "]1337;SetMark",
    "]1337;CurrentDir=", "]1337;CursorShape=",
    // Images.
    "P#q", "_G", "]1337;File=", "]1337;MultipartFile=", "]1337;FilePart=", "]1337;FileEnd",
    "]1337;ReportCellSize",
    // Questions about the terminal, and synchronized output.
    "P+q", "P$q", "P=#s", NULL};

// These are refused like any unknown string, and the user is told.
static const char *const CLIPBOARD[] = {"]52;", "]5522;", "]1337;Copy", "]50;Copy", NULL};

// tmux and screen pass what follows on to the terminal around them.
static const char *const WRAPPERS[] = {"Ptmux;\033\033]", "P\033]", NULL};

enum likeness { UNLIKE, SO_FAR, ALIKE };

static inline enum likeness compare_start(const char *start, const char *text) {
  for (; *start != 0; start++) {
    if (*start == '#') {
      text += strspn(text, "0123456789;");
    } else if (*text == 0) {
      return SO_FAR;
    } else if (*text != *start && !(*start == ';' && !start[1] && (*text == BEL || *text == ESC))) {
      return UNLIKE;
    } else {
      text++;
    }
  }
  return ALIKE;
}

static inline enum likeness find_start(const char *const *starts, const char *text) {
  enum likeness best = UNLIKE;
  for (; *starts != NULL; starts++) {
    enum likeness found = compare_start(*starts, text);
    best = found > best ? found : best;
  }
  return best;
}

// Some terminals take C1 controls for ESC and a letter, as single bytes or in UTF-8, even overlong.
static inline unsigned char without_c1(struct escapes *filter, unsigned char byte) {
  if ((byte & 0xc0) != 0x80) {
    filter->missing = byte >= 0xf0 ? 3 : byte >= 0xe0 ? 2 : byte >= 0xc0 ? 1 : 0;
    filter->character = byte & (0x3fu >> filter->missing);
    return byte;
  }
  filter->character = filter->missing == 0 ? byte : filter->character << 6 | (byte & 0x3fu);
  filter->missing -= filter->missing > 0;
  unsigned code = filter->character;
  bool opens = code == ESC || code == 0x90 || code == 0x9b || code == 0x9d || code == 0x9f;
  return filter->missing == 0 && opens ? 0xbf : byte;
}

static inline char *take_text(struct escapes *filter, unsigned char byte, char *out) {
  if (byte == ESC) {
    if (filter->wrapped) { // ST would need its ESC doubled, which screen would leave dangling
      *out++ = BEL;
    }
    filter->wrapped = filter->after_9d = false;
    filter->state = IN_START;
    filter->count = 0;
    return out;
  }
  if (filter->state == IN_REFUSED) {
    filter->state = byte == BEL || byte == CAN || byte == SUB ? IN_TEXT : IN_REFUSED;
    return out;
  }
  if (filter->state == IN_CSI && byte >= '@' && byte < DEL) {
    filter->state = IN_TEXT;
    byte = byte == 'i' ? CAN : byte; // it starts the printer, which may be the clipboard
  }
  // A terminal that is not in UTF-8 takes the last byte of some characters for the start of an OSC.
  if (filter->after_9d && byte >= '0' && byte <= '9') {
    *out++ = ESC;
    *out++ = '\\';
  }
  filter->after_9d = byte == 0x9d || (filter->after_9d && (byte < ' ' || byte >= DEL));
  filter->wrapped &= byte != BEL;
  *out++ = (char)byte;
  return out;
}

static inline char *take_start(struct escapes *filter, unsigned char byte, char *out) {
  if (filter->count == 0 && (byte < ' ' || byte >= DEL)) { // a control acts, and the ESC waits on
    filter->state = byte == CAN || byte == SUB || byte > DEL ? IN_TEXT : IN_START;
    *out = (char)byte;
    return out + (byte != ESC);
  }
  char *text = filter->held;
  text[filter->count++] = (char)(byte == 0 ? DEL : byte);
  text[filter->count] = 0;
  enum likeness wrapper = find_start(WRAPPERS, text);
  const char *inner = wrapper == ALIKE ? strchr(text, ']') : text;
  enum likeness harmless = strchr("]P_^Xk", *text) == NULL ? ALIKE : find_start(HARMLESS, inner);
  enum likeness clipboard = find_start(CLIPBOARD, inner);
  bool unsettled = wrapper == SO_FAR || harmless == SO_FAR || clipboard == SO_FAR;
  if (harmless != ALIKE && unsettled && filter->count < MAX_HELD - 1) {
    return out;
  }
  filter->refused_clipboard |= clipboard == ALIKE;
  if (harmless != ALIKE) {
    filter->state = IN_REFUSED;
    return take_text(filter, byte, out);
  }
  *out++ = ESC;
  memcpy(out, text, filter->count - 1);
  filter->wrapped = wrapper == ALIKE;
  filter->state = IN_TEXT;
  out = take_text(filter, byte, out + filter->count - 1);
  filter->state = *text == '[' ? IN_CSI : filter->state;
  return out;
}

// Returns how many bytes it has written to `out`. The start of a sequence waits for the next call.
static inline size_t filter_escapes(struct escapes *filter, const char *in, size_t count,
                                    char *out) {
  char *end = out;
  for (size_t i = 0; i < count; i++) {
    unsigned char byte = without_c1(filter, (unsigned char)in[i]);
    end = filter->state == IN_START ? take_start(filter, byte, end) : take_text(filter, byte, end);
  }
  return (size_t)(end - out);
}
