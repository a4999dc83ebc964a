package dev.berm.settings;

import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The keys of one entry in a list of tables, such as [[secrets]]. The first one names the entry.
 */
final class TableSchema {
  private TableSchema() {}

  static Map<String, Key.Type> of(Key key) {
    Map<String, Key.Type> types = new LinkedHashMap<>();
    if (key == Key.HTTP) {
      types.put("host", Key.Type.TEXT);
      types.put("methods", Key.Type.TEXTS);
      types.put("paths", Key.Type.TEXTS);
    } else {
      types.put("env", Key.Type.TEXT);
      types.put("hosts", Key.Type.TEXTS);
      types.put("header", Key.Type.TEXT);
      types.put("query", Key.Type.TEXT);
      types.put("prefix", Key.Type.TEXT);
      types.put("file", Key.Type.TEXT);
      types.put("command", Key.Type.COMMAND);
      types.put("refresh", Key.Type.DURATION);
      types.put("aws", Key.Type.SWITCH);
      types.put("plain_http", Key.Type.SWITCH);
      types.put("other_credentials", Key.Type.SWITCH);
    }
    return types;
  }
}
