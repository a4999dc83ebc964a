package dev.berm.session;

import dev.berm.audit.AuditLog;
import dev.berm.audit.RefusalFile;
import dev.berm.config.SavedApprovals;
import dev.berm.network.LiveRuleEditor;
import dev.berm.network.SandboxNetwork;
import dev.berm.os.Diagnostics;
import dev.berm.session.control.GrantRequests;
import dev.berm.session.control.LiveGrants;
import dev.berm.session.control.RequestGranter;
import dev.berm.session.remedy.Remedies;
import java.util.function.Supplier;

/**
 * What changes a running sandbox's rules: the user's grants, and the sandbox's requests for one.
 */
public record GrantServices(
    Supplier<LiveRuleEditor> ruleEditor, LiveGrants live, GrantRequests requests)
    implements AutoCloseable {

  static GrantServices start(
      ResolvedPolicy resolved,
      FileGrants files,
      SandboxNetwork gateway,
      Remedies remedies,
      RefusalFile refusals,
      AuditLog log,
      Diagnostics diagnostics) {
    Supplier<LiveRuleEditor> editor =
        () -> gateway.ruleEditor(new SavedApprovals(resolved.host(), resolved.project()));
    LiveGrants live = new LiveGrants(log, files, gateway.grants(), remedies::noteChange);
    RequestGranter granter = new RequestGranter(files::rules, live, editor);
    return new GrantServices(
        editor, live, new GrantRequests(resolved.host(), granter, log, refusals, diagnostics));
  }

  @Override
  public void close() {
    requests.close();
  }
}
