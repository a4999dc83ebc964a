package dev.berm.policy.setup;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.policy.files.FolderWalk;
import dev.berm.policy.files.SecretNames;
import dev.berm.policy.secret.StoredKeys;
import dev.berm.policy.setup.SetupFinding.Kind;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Reads one file or folder of an agent's set-up. It follows no link. */
public final class SetupScan implements FolderWalk.Visitor {
  /** How much to look for. */
  public enum Depth {
    /** In a file of settings, only what it names. */
    REFERENCES,
    /** In a folder, links, files of secrets and manifests. */
    MANIFESTS,
    /** Also what Markdown imports, and what a script that is the root may load. */
    ALL
  }

  /** The size limit for a manifest, a script or Markdown. */
  public static final int MAX_TEXT = 4 << 20;

  private static final int MAX_SETTINGS = 32 << 20;

  /** Folders of other people's code, often huge. */
  private static final Set<String> SKIPPED = Set.of(".git", "node_modules", "site-packages");

  /** A larger script is a bundle, which loads nothing beside it and holds no key of the user's. */
  private static final int MAX_SCRIPT = 128 << 10;

  final List<SetupFinding> findings = new ArrayList<>();

  /** The files and folders whose change outdates the findings, as they were before being read. */
  final Map<FilePath, Stat> watched = new LinkedHashMap<>();

  private final FilePath root;
  private final Depth depth;
  private final FilePath project;
  private final Set<FilePath> manifests = new HashSet<>();

  SetupScan(FilePath root, Depth depth, FilePath project) {
    this.root = root;
    this.depth = depth;
    this.project = project;

    watch(root);
    if (depth == Depth.REFERENCES) {
      String text = OsText.decode(NoFollowFiles.readIfPossible(root, MAX_SETTINGS));
      new SettingsReferences(root, findings).addSettings(text, isToml(root), project);
    } else if (!Stat.isFolder(root)) {
      readSingleFile();
    } else if (!SKIPPED.contains(root.name())) {
      FolderWalk walk = new FolderWalk(this);
      walk.add(root);
      walk.finish();
    }
  }

  /** Settings are searched for anything named like a key, and other text only for literal keys. */
  public static StoredKeys keysIn(FilePath file, String text) {
    String name = file.name();
    boolean settings =
        name.equals(".env") || (SetupTable.TABLE.isData(name) && !name.endsWith(".md"));
    return settings
        ? new StoredKeys(file.toString(), text, false)
        : StoredKeys.inCode(file.toString(), text);
  }

  private static boolean isToml(FilePath file) {
    return file.name().endsWith(".toml");
  }

  private void watch(FilePath path) {
    Stat.of(path).ifPresent(stat -> watched.putIfAbsent(path, stat));
  }

  private static String read(FilePath file) {
    byte[] content = NoFollowFiles.readIfPossible(file, MAX_TEXT);
    return OsText.isBinary(content) ? "" : OsText.decode(content);
  }

  private void readSingleFile() {
    if (SetupTable.TABLE.isManifest(root.name())) {
      readManifest(root);
      return;
    }
    String text = read(root);
    if (!SetupTable.TABLE.isScript(root.name()) && !text.startsWith("#!")) {
      noteKeys(root, text);
      TextReferences.addMarkdown(root, text, findings);
    } else if (text.length() <= MAX_SCRIPT) {
      noteKeys(root, text);
      TextReferences.addScript(root, text, findings);
    }
  }

  @Override
  public boolean enter(FilePath folder) {
    watch(folder);
    return true;
  }

  @Override
  public void visit(FilePath folder, List<NoFollowFiles.Entry> entries, FolderWalk walk) {
    for (NoFollowFiles.Entry entry : entries) {
      String name = entry.name();
      FilePath path = folder.child(name);
      if (SetupTable.TABLE.marksForeignFolder(name)) {
        findings.add(new SetupFinding(Kind.FOREIGN, path, ""));
      }
      if (entry.kind() == Stat.Kind.FOLDER) {
        if (SecretNames.TABLE.folderNames().contains(name)) {
          findings.add(new SetupFinding(Kind.SECRET, path, ""));
        } else if (!SKIPPED.contains(name)) {
          walk.add(path);
        }
      } else if (entry.kind() == Stat.Kind.LINK) {
        findings.add(new SetupFinding(Kind.LINK, path, ""));
      } else if (SetupTable.TABLE.isManifest(name) || isExtensionsVariables(path)) {
        readManifest(path);
      } else if (SecretNames.TABLE.mayHoldSecrets(path)) {
        findings.add(new SetupFinding(Kind.SECRET, path, ""));
      } else if (depth == Depth.ALL && name.endsWith(".md")) {
        readMarkdown(path);
      }
    }
  }

  /** Gemini CLI keeps an extension's settings there. */
  private static boolean isExtensionsVariables(FilePath file) {
    return file.name().equals(".env") && Stat.exists(file.parent().child("gemini-extension.json"));
  }

  private void readManifest(FilePath file) {
    if (!manifests.add(file)) {
      return;
    }
    watch(file);
    String text = read(file);
    noteKeys(file, text);
    List<SetupFinding> named = new ArrayList<>();
    new SettingsReferences(file, named).addSettings(text, isToml(file), project);
    // A manifest's paths count from the plugin, which is above .claude-plugin or .codex-plugin.
    FilePath plugin =
        file.parent().name().endsWith("-plugin") ? file.parent().parent() : file.parent();

    for (SetupFinding finding : named) {
      if (finding.kind() == Kind.MANIFEST) {
        FilePath further = plugin.resolve(finding.value().replace("${CLAUDE_PLUGIN_ROOT}", "."));
        if (further.within(root)) {
          readManifest(further);
        }
      } else if (finding.kind() != Kind.MEMBER && !finding.value().contains("PLUGIN_ROOT")) {
        findings.add(finding);
      }
    }
  }

  /** A subagent's servers are in its front matter. Keys in the rest are mostly examples. */
  private void readMarkdown(FilePath file) {
    watch(file);
    String text = read(file);
    TextReferences.addMarkdown(file, text, findings);
    int end = text.indexOf("\n---", 4);
    if (end > 0 && text.lastIndexOf("mcpServers", end) > 0) {
      noteKeys(file, text.substring(0, end));
    }
  }

  private void noteKeys(FilePath file, String text) {
    if (!keysIn(file, text).keys().isEmpty()) {
      findings.add(new SetupFinding(Kind.KEYS, file, ""));
    }
  }
}
