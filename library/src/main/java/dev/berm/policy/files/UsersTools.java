package dev.berm.policy.files;

import dev.berm.core.rules.FileRules;
import java.util.List;
import java.util.Map;

/**
 * What the user's tools need beyond file rules.
 *
 * @param variables those that Berm sets, so that a tool works under its layer
 */
public record UsersTools(SettingsCopies settings, Map<String, String> variables) {
  /** Adds the rules for the tools on PATH, and for the folders and settings of tools.txt. */
  static final class Search {
    private final ToolFolders folders;
    private final ToolSettingsSearch settings;

    /** {@code hasLayers} means that the backend can mount an overlay on a folder of the user's. */
    Search(FileRulesBuilder builder, boolean hasLayers) {
      PathToolGrants grants = new PathToolGrants(builder);
      folders = new ToolFolders(builder, grants, hasLayers);
      settings = new ToolSettingsSearch(builder);
      if (!builder.project.isHosted()) {
        List<ToolTable.Tool> tools = ToolTable.read();
        folders.add(tools);
        grants.addAll();
        settings.search(tools, hasLayers);
        ProjectLinks.add(builder);
      }
    }

    /** Call this when no other grant or link is to come. */
    UsersTools finish(FileRules complete) {
      folders.linkMoved(complete);
      return new UsersTools(settings.copies(complete), Map.copyOf(folders.variables));
    }
  }
}
