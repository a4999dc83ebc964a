package dev.berm.policy.toolchain;

import java.io.IOException;
import java.util.HashMap;

/** Turns one package manager's settings on the host into a profile's rules and files. */
interface Toolchain {
  /**
   * Reads the user's and the system's settings, never a project's. An IllegalArgumentException says
   * what is wrong with them.
   */
  void provide() throws IOException;

  static Toolchain named(String profile, HostConfigReader user, ToolchainSettingsBuilder into) {
    return switch (profile) {
      case "maven" -> new Maven(user, into, new HashMap<>());
      case "gradle" -> new Gradle(user, into);
      case "npm" -> new Npm(user, into);
      case "pnpm" -> new Pnpm(user, into);
      case "pip" -> new Pip(user, into);
      case "uv" -> new Uv(user, into);
      case "cargo" -> new Cargo(user, into);
      case "go" -> new Go(user, into);
      default -> throw new IllegalStateException("no toolchain " + profile);
    };
  }
}
