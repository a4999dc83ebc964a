package dev.berm.policy.toolchain;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Variable;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.HostEnvironment;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Lets "npm install -g" work where Node's own folder is read-only, by a prefix in the private home.
 * A version manager's Node needs none, since its folder is under a layer.
 */
public final class NpmPrefix {
  private static final String VARIABLE = "npm_config_prefix";
  private static final String FOLDER = ".npm-private";
  private static final String PACKAGES = "lib/node_modules";
  private static final Set<String> BUNDLED = Set.of("npm", "corepack");

  private NpmPrefix() {}

  /** Takes the plan that the backend built, in which HOME may have moved. */
  public static Plan addTo(Plan plan, HostEnvironment host) {
    Variable home = plan.variables().get("HOME");
    Variable path = plan.variables().get("PATH");
    if (home == null || path == null || !home.value().startsWith("/") || !isNeeded(plan, host)) {
      return plan;
    }
    FilePath inside = FilePath.of(home.value());
    Optional<Mount> holder =
        plan.mountHolding(inside.equals(host.namedHome()) ? host.home() : inside);
    if (holder.isEmpty() || !holder.get().source().equals(plan.privateHome().toString())) {
      return plan;
    }
    FilePath packages = plan.privateHome().child(FOLDER).resolve(PACKAGES);
    try {
      NoFollowFiles.makeFolders(packages); // npx fails with ENOENT if the prefix has no lib
    } catch (Errno e) {
      return plan; // a sandbox has put something else there
    }
    for (FilePath bin : host.searchPath()) {
      link(plan, bin.parent().resolve(PACKAGES), packages);
    }
    FilePath prefix = inside.child(FOLDER);
    SortedMap<String, Variable> variables = new TreeMap<>(plan.variables());
    variables.put("PATH", new Variable(path.value() + ":" + prefix.child("bin"), path.rule()));
    return plan.withVariables(variables).with(Map.of(VARIABLE, prefix.toString()));
  }

  /** nvm refuses to work while the variable is set. */
  private static boolean isNeeded(Plan plan, HostEnvironment host) {
    for (String name : List.of(VARIABLE, "NPM_CONFIG_PREFIX", "NVM_DIR")) {
      if (plan.variables().containsKey(name)) {
        return false;
      }
    }
    for (FilePath bin : host.searchPath()) {
      if (Stat.exists(bin.child("node"))) {
        return isReadOnly(plan, ResolvedPath.real(bin.child("node")));
      }
    }
    return false;
  }

  private static boolean isReadOnly(Plan plan, FilePath path) {
    Optional<Mount> mount = plan.mountHolding(path);
    return mount.isPresent() && mount.get().kind() == Mount.Kind.READ;
  }

  /** So that "npm ls -g" and "npm root -g" still find what the user has installed. */
  private static void link(Plan plan, FilePath users, FilePath own) {
    if (!Stat.isFolder(users) || !isReadOnly(plan, users)) {
      return;
    }
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(users)) {
      String name = entry.name();
      try {
        if (name.startsWith("@")) {
          NoFollowFiles.makeFolders(own.child(name));
          link(plan, users.child(name), own.child(name));
        } else if (!name.startsWith(".")
            && !BUNDLED.contains(name)
            && !Stat.exists(own.child(name))) {
          NoFollowDirs.makeLink(own.child(name), users.child(name).toString());
        }
      } catch (Errno _) {
        // Another run has just made it, or a sandbox has put something else there.
      }
    }
  }
}
