package dev.berm.session.detach;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Finds Ctrl-\ and then d among the user's keys. A program may have the terminal send them as plain
 * bytes, by xterm's modifyOtherKeys, or by kitty's protocol. Each char stands for one byte.
 */
final class DetachKeys {
  /** A terminal writes a key's sequence at once, so one read has all of it. */
  private static final Pattern KEY = Pattern.compile("(?s)\\e\\[[\\d;:]*[u~]|.");

  /** The modifier is Ctrl, with or without Caps Lock and Num Lock. */
  private static final Pattern PREFIX =
      Pattern.compile("\\x1c|\\e\\[27;5;92~|\\e\\[92(:[\\d:]*)?;(5|69|133|197)(:1)?u");

  /** Ctrl may still be held. */
  private static final Pattern D =
      Pattern.compile("[dD\\x04]|\\e\\[27;\\d+;(100|68)~|\\e\\[100([:;][\\d;:]*)?u");

  /** In kitty's protocol: the release of any key, and the modifier keys themselves. */
  private static final Pattern NO_KEY =
      Pattern.compile("\\e\\[([\\d:]+;\\d+:3|574[45]\\d[\\d;:]*)u");

  private final StringBuilder held = new StringBuilder();
  private boolean found;

  /** Returns the keys that are for the command. Ctrl-\ waits for the next, and twice is once. */
  String pass(String typed) {
    StringBuilder passed = new StringBuilder();
    for (Matcher keys = KEY.matcher(typed); !found && keys.find(); ) {
      String key = keys.group();
      boolean prefix = PREFIX.matcher(key).matches();
      if (held.isEmpty()) {
        (prefix ? held : passed).append(key);
      } else if (NO_KEY.matcher(key).matches()) {
        held.append(key);
      } else if (D.matcher(key).matches()) {
        found = true;
      } else {
        passed.append(held).append(prefix ? "" : key);
        held.setLength(0);
      }
    }
    return passed.toString();
  }

  boolean found() {
    return found;
  }
}
