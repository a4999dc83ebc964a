package dev.berm.session.detach;

/**
 * Splits a terminal's output into text and whole escape sequences, however it is cut into reads.
 * Each char stands for one byte. This protects nothing: the filter is client/escapes.h.
 */
final class EscapeParser {
  static final char ESC = 0x1b;
  static final char BEL = 0x07;
  static final char CAN = 0x18;
  private static final char SUB = 0x1a;

  /** A longer sequence, such as an image, is dropped. */
  private static final int MAX_SEQUENCE = 4096;

  /** After an ESC, these open a control string: OSC, DCS, APC, PM, SOS and screen's title. */
  private static final String STRINGS = "]P_^Xk";

  /** Takes the pieces in order. */
  interface Listener {
    default void text(char character) {}

    /** The sequence has no ESC before it, and a control string has no terminator. */
    void sequence(String sequence);
  }

  private final Listener listener;
  private final StringBuilder held = new StringBuilder();
  private boolean inSequence;

  EscapeParser(Listener listener) {
    this.listener = listener;
  }

  void feed(String output) {
    for (int i = 0; i < output.length(); i++) {
      take(output.charAt(i));
    }
  }

  /** The start of a sequence whose end has not come yet. */
  String unfinished() {
    return inSequence ? ESC + held.toString() : "";
  }

  private void take(char next) {
    boolean inString = !held.isEmpty() && STRINGS.indexOf(held.charAt(0)) >= 0;
    if (next == ESC) {
      end(inString);
      inSequence = true;
    } else if (!inSequence) {
      listener.text(next);
    } else if (next == CAN || next == SUB || (inString && next == BEL)) {
      end(next == BEL);
    } else if (!inString && next < ' ') {
      listener.text(next); // a terminal acts on a control character in the middle of a sequence
    } else {
      boolean last = !inString && isFinal(next);
      if (held.length() < MAX_SEQUENCE) {
        held.append(next);
      }
      if (last) {
        end(true);
      }
    }
  }

  private boolean isFinal(char next) {
    if (held.isEmpty()) {
      return next >= '0' && next != '[' && STRINGS.indexOf(next) < 0;
    }
    return next >= (held.charAt(0) == '[' ? '@' : '0');
  }

  private void end(boolean complete) {
    if (complete && held.length() < MAX_SEQUENCE) {
      listener.sequence(held.toString());
    }
    held.setLength(0);
    inSequence = false;
  }
}
