# How a prompt's text is scored. These rules are illustrative: their accuracy has not been measured.
# Words match whole and in any letter case; `*` stands for any ending. A signal counts once.
start: 1
simple_from: 1
medium_from: 2
complex_from: 4
words_per_point: 60

signals:
  cosmetic:
    points: -1
    words: [typo*, spelling, whitespace, indent*, reformat*, rename, docstring*, comment*, changelog,
            bump, lint*, unused import*]
  looking_up:
    points: -1
    words: [list the, list all, find the file*, where is, grep, count the, show me, print the]
  building:
    points: 1
    words: [implement*, integrat*, endpoint*, feature*, support for, add a new, write a, build a]
  diagnosing:
    points: 1
    words: [debug*, investigat*, diagnos*, why does, why is, root cause, regression*, crash*]
  elusive:
    points: 2
    words: [intermittent*, flaky, sometimes, leak*, corrupt*, nondeterministic, only in production]
  reshaping:
    points: 2
    words: [refactor*, redesign*, rewrite, architect*, rearchitect*, design a, split the]
  wide:
    points: 1
    words: [across, every service, all services, whole codebase, entire, end-to-end, distributed]
  weighing:
    points: 1
    words: [trade-off*, tradeoff*, optimi*, prove, backward* compatib*, without downtime]

topics:
  auth: [auth, authn, authz, authenticat*, authoriz*, authoris*, oauth*, login*, log-in, log in,
         sign-in, sign in, sso, saml, jwt*, password*, credential*, permission*, access control,
         access token*, session token*, api key*, secret*, csrf, rbac, 2fa, mfa]
  payments: [payment*, billing, invoic*, refund*, checkout, payout*, stripe, credit card*,
             subscription*, chargeback*, ledger*]
  migrations: [migrat*, schema change*, alter table, drop table, drop column, backfill*]
  concurrency: [concurren*, race condition*, data race*, deadlock*, mutex*, semaphore*, thread*,
                lock-free, locking, atomic*, multithread*]
