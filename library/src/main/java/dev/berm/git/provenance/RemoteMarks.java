package dev.berm.git.provenance;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The texts by which the store remembers what sandboxes did to remotes. An address marks itself,
 * under any name. "KEY=ADDRESS" marks one of the user's addresses in a new role, and "KEY=" a
 * pushurl that was removed: "no_push" there is how people keep pushes from a remote.
 */
final class RemoteMarks {
  private RemoteMarks() {}

  /** Takes a config's values before and after a sandbox's change. */
  static Set<String> of(Map<String, List<String>> before, Map<String, List<String>> after) {
    Set<String> fetched = Remotes.addressesIn(before);
    Set<String> marks = new LinkedHashSet<>();
    after.forEach((key, values) -> {
      for (String value : key.endsWith("url") ? values : List.<String>of()) {
        if (!before.getOrDefault(key, List.of()).contains(value)) {
          marks.add(fetched.contains(value) ? key + "=" + value : value);
        }
      }
    });
    for (String key : before.keySet()) {
      if (key.endsWith(".pushurl") && !after.containsKey(key)) {
        String url = key.replaceFirst("pushurl$", "url");
        if (after.containsKey(url) || !before.containsKey(url)) {
          marks.add(key + "=");
        }
      }
    }
    return marks;
  }

  /** Any of these marks means that the remote is not as the user set it. */
  static List<String> against(String name, List<String> urls, List<String> pushUrls) {
    List<String> marks = new ArrayList<>(urls);
    marks.addAll(pushUrls);
    urls.forEach(url -> marks.add("remote." + name + ".url=" + url));
    for (String url : pushUrls.isEmpty() ? List.of("") : pushUrls) {
      marks.add("remote." + name + ".pushurl=" + url);
    }
    return marks;
  }
}
