package dev.berm.session;

import dev.berm.backend.BuiltSandbox;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Variable;
import dev.berm.network.Listeners;
import dev.berm.session.control.GrantRequests;
import dev.berm.session.control.RequestHandler;
import java.util.List;
import java.util.Map;

/** Puts berm-request into a sandbox, as the first "berm" on its PATH. A hosted one has no user. */
record RequestProgram(ResolvedPolicy resolved) {
  private static final String VARIABLE = "BERM_REQUEST";

  /** Alone in its folder: the stubs in /.berm/bin run the programs of their own names. */
  private static final FilePath INSIDE = FilePath.of("/.berm/path/berm");

  Plan addTo(Plan plan) {
    if (resolved.project().isHosted()) {
      return plan;
    }
    FilePath program = resolved.host().program().getFirst().child("berm-request");
    return plan.plus(
        List.of(Mount.own(Mount.Kind.OWN_FILE, INSIDE, program, "the sandbox can ask for a grant")),
        Map.of(VARIABLE, INSIDE.toString()));
  }

  void serve(GrantRequests requests, BuiltSandbox sandbox) {
    if (!resolved.project().isHosted()) {
      Variable home = sandbox.planInside().variables().get("HOME");
      String inside = home == null ? "" : home.value();
      sandbox
          .listeners()
          .serveRequests(new RequestHandler(requests, resolved.host().home(), inside));
    }
  }

  /** Takes the plan that the backend built, which may have moved the file or changed PATH. */
  Map<String, String> variables(Plan built, Listeners listeners) {
    Variable program = built.variables().get(VARIABLE);
    if (program == null || resolved.project().isHosted()) {
      return Map.of();
    }
    Variable path = built.variables().get("PATH");
    String rest = path == null ? "/usr/local/bin:/usr/bin:/bin" : path.value();
    return Map.of(
        "PATH",
        FilePath.of(program.value()).parent() + ":" + rest,
        "BERM_GATEWAY",
        listeners.requestAddress());
  }
}
