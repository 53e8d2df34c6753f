"""The faults. Each takes a `Run`, and returns once it has seen that it landed."""

import signal
import time
import uuid

from rig import until


def kill(run, point):
    if point == "recovering":
        stop_all(run)
    run.rig.arm(point, "kill")
    run.staff()
    victim = run.release(run.until(run.rig.sprung, f"a worker at {point}"))
    assert victim.process.wait(60) == -signal.SIGKILL
    run.rig.disarm(victim)


def kill_anywhere(run):
    victim = run.release(run.rng.choice(run.workers)).ready()
    run.feed()
    victim.kill()
    assert victim.process.poll() == -signal.SIGKILL


def freeze(run, point, seconds=0):
    """Others take over and go on. `seconds` later the worker wakes, and carries on from `point`."""
    run.rig.arm(point, "freeze")
    sleeper = run.release(run.until(run.rig.sprung, f"a worker at {point}"))
    run.rig.disarm(sleeper)
    if not run.workers:
        run.hire()
    run.catch_up()
    time.sleep(seconds)
    sleeper.process.send_signal(signal.SIGCONT)
    run.workers.append(sleeper)
    _reads_again(run, sleeper)


def join(run):
    _reads_again(run, run.hire())
    while len(run.workers) > run.size + 1:
        leave(run)


def leave(run):
    worker = run.release(run.rng.choice(run.workers)).ready()
    run.feed()
    worker.stop()


def stop_all(run):
    while run.workers:
        leave(run)


def restart_broker(run, how):
    """One more worker starts while Kafka is away."""
    kafka = run.rig.kafka
    run.feed()
    run.disconnect()
    getattr(kafka, how)()
    newcomer = run.rig.worker(**run.query, wait="5m")
    until(lambda: "no Kafka answers" in newcomer.log.read_text(), "a worker that waits for Kafka")
    assert newcomer.get("/readyz")[0] == 503
    kafka.start()
    run.workers.append(newcomer.ready())
    run.connect()


def lose_broker(run, how, role, *meanwhile):
    """One of three is killed, stopped or frozen. Ticks go on without it, also through the fault `meanwhile`."""
    trio, broker = run.rig.kafka, _broker(run, role)
    run.feed()
    with broker.frozen() if how == "freeze" else broker.ended(how):
        run.until(lambda: broker.number not in trio.listed(), "Kafka to give up on the broker")
        if meanwhile:
            meanwhile[0](run, *meanwhile[1:])
            run.staff()
        run.catch_up()
    run.until(trio.in_sync, "all replicas in sync")


def stall_broker(run, role):
    """It wakes before Kafka gives up on it, and answers what has waited."""
    broker = _broker(run, role)
    run.feed()
    with broker.frozen():
        time.sleep(1.5)
    run.until(run.rig.kafka.in_sync, "all replicas in sync")


def _broker(run, role):
    """The leader of a partition of that topic, the miners' coordinator, or a follower of the journal."""
    trio, name = run.rig.kafka, run.rig.name
    if role == "coordinator":
        return trio.brokers[trio.admin(lambda admin: admin.find_coordinator(f"{name}.miner"))]
    if role == "follower":
        leaders = [partition["leader"] for partition in trio.partitions()]
        followers = trio.brokers.keys() - {trio.partitions(f"{name}.journal")[0]["leader"]}
        return trio.brokers[min(followers, key=leaders.count)]
    return trio.brokers[run.rng.choice(trio.partitions(f"{name}.{role}"))["leader"]]


def refuse_sends(run, topic):
    """Kafka refuses all writes to the topic, so a worker stops and says so."""
    workers = [run.release(worker).ready() for worker in list(run.workers)]
    former = run.rig.configure(topic, {"max.message.bytes": "100"})
    victim = run.until(lambda: next((w for w in workers if w.process.poll() is not None), None), "a stop")
    code, line = victim.last_words()
    assert (code, "MessageSizeTooLarge" in line) == (1, True), line
    for worker in workers:
        worker.process.terminate()
        worker.process.wait(60)
    run.rig.configure(topic, former)


def add_partition(run):
    """Its first events come before any worker has been assigned it."""
    run.partitions += 1
    run.rig.grow("transactions", run.partitions)
    run.connect()


def abort_transaction(run):
    """Other input goes on while it is open. The next transaction is committed."""
    producer = run.producer(transactional_id=uuid.uuid4().hex)
    run.do(producer.begin_transaction)
    assert run.send(producer, [(0, event | {"items": ["aborted"]}, None) for event in run.round()])
    run.feed()
    run.do(producer.abort_transaction)
    run.do(producer.begin_transaction)
    run.feed(producer)
    run.do(producer.commit_transaction)


def _reads_again(run, worker):
    """Wait until the worker is ready and, if there are partitions for all, reads new input."""
    before = worker.ready().metric("seqtide_input_records_total")
    run.until(
        lambda: (
            len(run.workers) > run.partitions or worker.metric("seqtide_input_records_total") > before + 500
        ),
        "a share of the input",
    )
