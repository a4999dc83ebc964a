package dev.berm.config;

import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The keys of one entry in a list of tables, such as [[secrets]]. The first one names the entry.
 */
final class TableSchema {
  private TableSchema() {}

  static Map<String, PolicyKey.Type> of(PolicyKey key) {
    Map<String, PolicyKey.Type> types = new LinkedHashMap<>();
    if (key == PolicyKey.HTTP) {
      types.put("host", PolicyKey.Type.TEXT);
      types.put("methods", PolicyKey.Type.TEXTS);
      types.put("paths", PolicyKey.Type.TEXTS);
    } else {
      types.put("env", PolicyKey.Type.TEXT);
      types.put("hosts", PolicyKey.Type.TEXTS);
      types.put("header", PolicyKey.Type.TEXT);
      types.put("query", PolicyKey.Type.TEXT);
      types.put("prefix", PolicyKey.Type.TEXT);
      types.put("file", PolicyKey.Type.TEXT);
      types.put("command", PolicyKey.Type.COMMAND);
      types.put("refresh", PolicyKey.Type.DURATION);
      types.put("aws", PolicyKey.Type.SWITCH);
      types.put("plain_http", PolicyKey.Type.SWITCH);
      types.put("other_credentials", PolicyKey.Type.SWITCH);
    }
    return types;
  }
}
