package dev.berm.policy.toolchain;

import java.io.IOException;
import java.util.Optional;

/** What a profile must learn from one package manager of the user's. */
interface Toolchain {
  /**
   * Reads the user's and the system's settings, never a project's. An IllegalArgumentException says
   * what is wrong with them.
   */
  void provide(HostConfigReader user, ToolchainSettingsBuilder into) throws IOException;

  static Optional<Toolchain> named(String profile) {
    return Optional.ofNullable(
        switch (profile) {
          case "maven" -> new Maven();
          case "gradle" -> new Gradle();
          case "npm" -> new Npm();
          case "pnpm" -> new Pnpm();
          case "pip" -> new Pip();
          case "uv" -> new Uv();
          case "cargo" -> new Cargo();
          case "go" -> new Go();
          default -> null;
        });
  }
}
