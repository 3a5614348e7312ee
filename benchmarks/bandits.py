"""The contextual bandit beside Vowpal Wabbit and MABWiser, and the coverage of log estimates."""

import numpy as np
from harness import header, main, row, timed

from untaught.rl import LinearBandit, policy_value
from untaught.rl.reward_model import fit_rewards

ARMS = FEATURES = 10


def world(seed, rows, arms=ARMS):
    """Contexts, each arm's click rate (logistic, so no linear model is exact), and clicks."""
    random = np.random.default_rng(seed)
    slopes, levels = random.normal(0, 0.3, (FEATURES, arms)), random.normal(-1, 0.5, arms)
    contexts = random.normal(size=(rows, FEATURES))
    rates = 1 / (1 + np.exp(-contexts @ slopes - levels))
    return contexts, rates, (random.random(rates.shape) < rates).astype(float)


def speed(_):
    """decisions a second, one call each; Vowpal Wabbit's text is formatted beforehand"""
    from vowpalwabbit import Workspace

    contexts, _, clicks = world(0, 5000)
    lines = ["| " + " ".join(f"f{i}:{v:.4f}" for i, v in enumerate(x)) for x in contexts]
    labelled = [f"{i % ARMS + 1}:{-clicks[i, i % ARMS]}:0.1 {x}" for i, x in enumerate(lines)]
    ours, theirs = LinearBandit(ARMS), Workspace(f"--cb_explore {ARMS} --quiet")

    def our_loop(learn):
        for context, click in zip(contexts, clicks, strict=True):
            arm, _ = ours.choose(context)
            if learn:
                ours.update(arm, click[arm], context)

    def their_loop(learn):
        for line, example in zip(lines, labelled, strict=True):
            theirs.predict(line)
            if learn:
                theirs.learn(example)

    our_loop(True)
    header("work", "untaught", "Vowpal Wabbit", "ratio")
    for name, learn in (("choose and learn", True), ("choose", False)):
        us, them = (timed(lambda f=f, on=learn: f(on), 0.7)[0] for f in (our_loop, their_loop))
        row(name, round(len(lines) / us), round(len(lines) / them), them / us)


def regret(_):
    """expected clicks lost in 4,000 decisions, feedback in batches of 50, mean of 8 worlds"""
    from mabwiser.mab import MAB, LearningPolicy

    policies = {
        "untaught LinearBandit": None,
        "MABWiser LinUCB": LearningPolicy.LinUCB(),
        "MABWiser LinUCB, alpha 0.5": LearningPolicy.LinUCB(alpha=0.5),
        "MABWiser LinGreedy": LearningPolicy.LinGreedy(),
    }
    header("method", "regret", "standard error")
    for name, policy in policies.items():
        lost = np.zeros(8)
        for seed in range(len(lost)):
            contexts, rates, clicks = world(seed, 4000)
            agent = MAB(list(range(ARMS)), policy, seed=seed) if policy else LinearBandit(ARMS)
            if policy:  # MABWiser fits no intercept of its own
                contexts = np.column_stack([np.ones(len(contexts)), contexts])
            for rows in np.arange(len(contexts)).reshape(-1, 50):
                x = contexts[rows]
                if rows[0] == 0:
                    arms = rows % ARMS
                else:
                    arms = np.array(agent.predict(x) if policy else [*map(agent.act, x)])
                (agent.partial_fit if policy else agent.update)(arms, clicks[rows, arms], x)
                lost[seed] += (rates[rows].max(axis=1) - rates[rows, arms]).sum()
        row(name, lost.mean(), lost.std(ddof=1) / len(lost) ** 0.5)


def coverage(_):
    """share of 95% intervals that hold a learned policy's true value; 400 logs of 4,000 rows"""
    header("logger's random share", "estimated", "self-normalized", "doubly robust")
    learning, held, fresh = np.arange(2000), np.arange(2000, 4000), np.arange(4000, 24_000)
    covered = {1.0: [], 0.4: []}
    for seed in range(400):
        contexts, rates, clicks = world(seed, 24_000, arms=4)
        random = np.random.default_rng([seed, 1])
        usual = contexts[:4000, :4].argmax(axis=1)
        for epsilon, hits in covered.items():
            arms = np.where(random.random(4000) < epsilon, random.integers(4, size=4000), usual)
            logged = epsilon / 4 + (1 - epsilon) * (arms == usual)
            rewards = clicks[np.arange(4000), arms]
            weights = fit_rewards(contexts[learning], arms[learning], rewards[learning], 4)
            predicted = contexts @ weights[:, 1:].T + weights[:, 0]
            chosen = predicted.argmax(axis=1)
            truth = rates[fresh, chosen[fresh]].mean()
            value = policy_value(
                rewards[held],
                logged[held],
                chosen[held] == arms[held],
                predicted[held, arms[held]],
                predicted[held, chosen[held]],
            )
            if not value.problem:
                estimates = (value.self_normalized, value.doubly_robust)
                hits.append([each.low < truth < each.high for each in estimates])
    for epsilon, hits in covered.items():
        row(epsilon, len(hits), *np.mean(hits, axis=0))


if __name__ == "__main__":
    main(speed, regret, coverage)
