package dev.berm.cli.learn;

import dev.berm.BermException;
import dev.berm.core.os.Quantity;
import dev.berm.os.Diagnostics;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Proposes missing grants to the user, and remembers those that were declined. */
final class GrantProposer {
  /** The most questions in one round, however many refusals there were. */
  private static final int MAX_OFFERS = 20;

  private static final String SAID_NO = "you said no";

  /** The grants so far, each with the reason for it. */
  final Map<Grant, String> granted = new TreeMap<>(Grant.WIDEST_FIRST);

  private final Map<Grant, Declined> declined = new LinkedHashMap<>();
  private final ProposalFilter filter;
  private final GrantApprover approver;
  private final Diagnostics diagnostics;
  private final List<String> unasked = new ArrayList<>();
  private int offers;

  private record Declined(String reason, boolean probe) {}

  GrantProposer(ProposalFilter filter, GrantApprover approver, Diagnostics diagnostics) {
    this.filter = filter;
    this.approver = approver;
    this.diagnostics = diagnostics;
  }

  /** Returns whether anything was granted. */
  boolean consider(List<MissingGrant> needs) {
    boolean grew;
    do {
      grew = offerSome(needs);
    } while (!grew && overflowed());
    return grew;
  }

  private boolean offerSome(List<MissingGrant> needs) {
    Set<Grant> before = Set.copyOf(granted.keySet());
    offers = 0;
    List<MissingGrant> wanted =
        needs.stream()
            .filter(this::mayPropose)
            .sorted(Comparator.comparing(MissingGrant::grant, Grant.WIDEST_FIRST))
            .toList();
    List<Grant> all =
        Stream.concat(before.stream(), wanted.stream().map(MissingGrant::grant)).toList();
    for (Grant folder : PathGeneralizer.widen(all)) {
      Optional<MissingGrant> first =
          wanted.stream()
              .filter(need -> folder.includes(need.grant()) && !isCovered(need.grant()))
              .findFirst();
      if (first.isPresent() && mayGeneralizeTo(folder)) {
        offer(new MissingGrant(folder, first.get().why() + ", and more in that folder"));
      }
    }
    for (MissingGrant need : wanted) {
      if (!isCovered(need.grant()) && !declined.containsKey(need.grant())) {
        offer(need);
      }
    }
    if (!unasked.isEmpty()) {
      throw new BermException(
          BermException.REFUSED,
          "nothing was granted, because there is no terminal to ask on; use one, or pass --yes if you trust the command. It wants:",
          unasked);
    }
    return !before.equals(granted.keySet());
  }

  private boolean mayPropose(MissingGrant need) {
    Grant grant = need.grant();
    if (declined.containsKey(grant) || granted.containsKey(grant)) {
      return false;
    }
    ProposalVerdict verdict = filter.of(grant);
    Optional<String> against = need.obstacle();
    if (verdict.level() == ProposalVerdict.Level.NEVER) {
      against = Optional.of(verdict.reason());
    } else if (against.isEmpty()
        && verdict.level() == ProposalVerdict.Level.RISKY
        && approver instanceof GrantApprover.Given) {
      against = Optional.of(verdict.reason() + ", so --yes does not grant it");
    }
    against.ifPresent(reason -> declined.put(grant, new Declined(reason, need.probe())));
    return against.isEmpty();
  }

  private boolean isCovered(Grant grant) {
    return granted.keySet().stream().anyMatch(other -> makesNeedless(other, grant));
  }

  /** A protected path needs a grant of its own, and the filter rates all such grants as risky. */
  private boolean makesNeedless(Grant wide, Grant narrow) {
    return wide.equals(narrow) || (wide.includes(narrow) && filter.of(narrow).isFree());
  }

  /** The command did not ask for the folder, so it must be harmless and hold nothing refused. */
  private boolean mayGeneralizeTo(Grant folder) {
    return declined.entrySet().stream()
            .noneMatch(other ->
                other.getKey().equals(folder)
                    || (other.getValue().reason.equals(SAID_NO) && folder.includes(other.getKey())))
        && filter.of(folder).isFree();
  }

  private void offer(MissingGrant need) {
    if (offers++ >= MAX_OFFERS) {
      return;
    }
    Grant grant = need.grant();
    String offer = grant + ": " + need.why() + remarks(grant);
    boolean yes = approver instanceof GrantApprover.Given;
    if (yes) {
      diagnostics.report("granting " + offer);
    } else if (approver instanceof GrantApprover.Asked user) {
      diagnostics.report(offer + (need.probe() ? "; programs often do without this" : ""));
      yes = user.confirm().test("Grant " + grant + "?");
    } else {
      unasked.add("  " + offer);
    }
    if (yes) {
      granted.keySet().removeIf(other -> makesNeedless(grant, other));
      granted.put(grant, need.why());
    } else {
      declined.put(grant, new Declined(SAID_NO, need.probe()));
    }
  }

  private String remarks(Grant grant) {
    ProposalVerdict verdict = filter.of(grant);
    int hidden = verdict.credentials().size();
    boolean linked = grant.isFile() && !grant.real().equals(grant.path());
    return (linked ? "; it leads to " + grant.real() : "")
        + (hidden > 0 ? "; " + Quantity.count(hidden, "credential") + " in it will be hidden" : "")
        + (verdict.level() == ProposalVerdict.Level.RISKY ? "; CAUTION: " + verdict.reason() : "");
  }

  /** Whether some needs were left over because the last round had too many. */
  boolean overflowed() {
    return offers > MAX_OFFERS;
  }

  /** A line for each thing that the command was refused and was not granted, with the reason. */
  List<String> withheld(ObservedAccesses last, boolean withProbes) {
    List<String> lines = new ArrayList<>();
    last.others.forEach((what, rule) -> lines.add(what + ": " + rule));
    declined.entrySet().stream()
        .filter(entry -> withProbes || !entry.getValue().probe)
        .sorted(Comparator.comparing(entry -> entry.getValue().probe))
        .forEach(entry -> lines.add(entry.getKey() + ": " + entry.getValue().reason));
    return lines;
  }

  /** Declines what may not be proposed, and returns the rest without granting it. */
  List<MissingGrant> screen(List<MissingGrant> needs) {
    return needs.stream().filter(this::mayPropose).toList();
  }
}
