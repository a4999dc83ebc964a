package dev.berm.network;

import dev.berm.BermException;
import dev.berm.address.Endpoint;
import dev.berm.address.HostPattern;
import dev.berm.policy.Amendment;
import dev.berm.policy.Decision;
import dev.berm.settings.KeptAnswers;
import dev.berm.settings.Layer;
import dev.berm.settings.Rule;
import dev.berm.text.Json;
import dev.berm.text.Printable;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/** What the user can do to the network of a live run. Each step is logged before it is taken. */
public final class Steering {
  /** What a change did at once: the questions that it settled, the connections that it closed. */
  public record Effect(int settled, int closed) {}

  private final Outbound outbound;
  private final Collection<Link> links;
  private final Traffic traffic;
  private final KeptAnswers kept;

  Steering(Outbound outbound, Collection<Link> links, Traffic traffic, KeptAnswers kept) {
    this.outbound = outbound;
    this.links = links;
    this.traffic = traffic;
    this.kept = kept;
  }

  public List<Question> questions() {
    return outbound.questions().list();
  }

  /** Returns what was asked about. */
  public synchronized Endpoint answer(int question, Answer answer) {
    return outbound.questions().answer(question, answer, kept::add);
  }

  /** The file in which an answer of "always" is kept. */
  public String keptIn() {
    return kept.name();
  }

  public synchronized Effect allow(String text) {
    HostPattern pattern = parse(text);
    outbound.rules().current().requireGrantable(pattern);
    outbound.requireMeansFor(pattern);
    amend(pattern, true);
    return new Effect(outbound.questions().settle(), 0);
  }

  /** When this returns, nothing more passes between the sandbox and the hosts named. */
  public synchronized Effect deny(String text) {
    Amendment denial = amend(parse(text), false);
    int closed = 0;
    // A connection that this misses is still being made, and will itself notice the new rules.
    for (Link link : links) {
      Optional<Route> route = link.route();
      if (route.isPresent() && route.get().names().anyMatch(denial::matches) && !link.isCut()) {
        traffic.closedConnection(route.get().to(), Decision.deny(denial.rule()));
        link.cut();
        closed++;
      }
    }
    return new Effect(outbound.questions().settle(), closed);
  }

  private Amendment amend(HostPattern pattern, boolean allows) {
    String action = allows ? "allow" : "deny";
    Rule rule =
        new Rule(
            "berm " + action + " " + Printable.shellWord(pattern.toString()),
            Layer.FLAG,
            "during the run");
    Amendment amendment = new Amendment(pattern, allows, rule);
    traffic.steering("change", Json.object("action", action, "pattern", pattern));
    outbound.rules().amend(amendment);
    return amendment;
  }

  private static HostPattern parse(String text) {
    try {
      return HostPattern.parse(text);
    } catch (IllegalArgumentException e) {
      throw new BermException(String.valueOf(e.getMessage()));
    }
  }
}
