package dev.berm.session;

import org.jspecify.annotations.Nullable;

/** The namespaces that the launcher of "berm run" starts while the JVM boots. */
public final class LauncherPrefork {
  private static final @Nullable String PROPERTY = System.getProperty("berm.prefork");

  private LauncherPrefork() {}

  /** Offers them to the default backend. It must come before Berm starts any program. */
  public static void inherit() {
    if (PROPERTY != null) {
      Backends.BUBBLEWRAP.inheritPrefork(PROPERTY);
    }
  }

  /** Ends them, unless a sandbox has taken them. */
  public static void discard() {
    if (PROPERTY != null) {
      Backends.BUBBLEWRAP.discardPrefork();
    }
  }
}
