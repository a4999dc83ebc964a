package dev.berm.server;

import dev.berm.BermException;
import dev.berm.config.MergedSettings;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * The named policies from which sandboxes are made. Each is read when it is used.
 *
 * @param options those of {@code berm run} that apply to every template, each as one word
 */
public record Templates(FilePath folder, List<String> options) {
  /** The SDK's default. Without a file, it is the empty policy. */
  public static final String BASE = "base";

  private static final String ENDING = ".toml";

  private Set<String> names() {
    Set<String> names = new TreeSet<>(List.of(BASE));
    NoFollowFiles.listIfPossible(ResolvedPath.real(folder)).stream()
        .map(NoFollowFiles.Entry::name)
        .filter(name -> name.endsWith(ENDING) && !name.startsWith("."))
        .forEach(name -> names.add(name.substring(0, name.length() - ENDING.length())));
    return names;
  }

  boolean has(String name) {
    return names().contains(name) || name.equals(CodeInterpreter.TEMPLATE);
  }

  /** Throws if some template could never make a sandbox in this registry. */
  public void check(SandboxRegistry registry, Quota quota) {
    for (String name : names()) {
      registry.check(inputsFor(new JsonBody(Map.of("templateID", name)), quota));
    }
  }

  /** The inputs for plain requests, "base" first, without those of templates that are faulty. */
  public List<SandboxPolicyInputs> defaults(Quota quota) {
    List<SandboxPolicyInputs> all = new ArrayList<>();
    for (String name : names()) {
      try {
        SandboxPolicyInputs inputs = inputsFor(new JsonBody(Map.of("templateID", name)), quota);
        inputs.settings();
        all.add(name.equals(BASE) ? 0 : all.size(), inputs);
      } catch (BermException | HttpError _) {
        // A request for it reports the fault.
      }
    }
    return all;
  }

  /** The policy inputs for a request to create a sandbox. */
  public SandboxPolicyInputs inputsFor(JsonBody request, Quota quota) {
    String name = request.text("templateID").orElse(BASE);
    if (!has(name)) {
      throw new HttpError(
          404,
          "there is no template \"" + name + "\"; this server has " + String.join(", ", names()));
    }
    // An empty policy for the code interpreter would get past the limits that the operator gave
    // base.
    boolean asBase = name.equals(CodeInterpreter.TEMPLATE) && !names().contains(name);
    String file = (asBase ? BASE : name) + ENDING;
    byte[] text = MergedSettings.content(folder.child(file), file).orElse(new byte[0]);
    return new SandboxPolicyInputs(
        name, Base64.getEncoder().encodeToString(text), options, request, quota);
  }

  /**
   * The inputs for an earlier request, under its template as that is now. A 404 would tell the
   * client that its sandbox no longer exists.
   */
  SandboxPolicyInputs inputsAgain(JsonBody request, Quota quota) {
    String name = request.text("templateID").orElse(BASE);
    if (!has(name)) {
      throw new HttpError(
          409, "the sandbox's template \"" + name + "\" is gone; ask the server's operator for it");
    }
    return inputsFor(request, quota).withinTemplate();
  }
}
