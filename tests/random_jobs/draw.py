"""Draws a clean job: one that kclone must run with exit 0."""

from tests.random_jobs import typed
from tests.random_jobs.history import History
from tests.random_jobs.job import DAY, HOUR, MINUTE, Condition, Field, Job, Night, Topic
from tests.random_jobs.values import COUNTRIES, new_id

ID_ACTIONS = {
    "number": ("permute", "permute", "keep"),
    "digits": ("hash", "permute", "keep"),
    "code": ("hash", "hash", "hmac", "keep"),
}
ACTIONS = {
    "email": ("hash", "hmac", "hash length=24"),
    "name": ("hash", "redact", "blank"),
    "phone": ("drop", "mask", "hash"),
    "ssn": ("mask", "redact", "drop"),
    "iban": ("hash", "redact"),
    "diagnosis": ("redact", "blank"),
}
OLD_NAMES = {"email": "mail", "full_name": "name", "phone": "tel", "diagnosis": "diag", "iban": "account"}
OLD_NAMES |= {"receipt_email": "receipt_to", "ssn": "social"}
# The age of the records, and the source's retention. The last are records that the source is about to delete.
AGES = [(10 * MINUTE, 7 * DAY)] * 6 + [(40 * DAY, -1), (2 * DAY - HOUR // 2, 2 * DAY)]


def clean_job(random, name, now):
    """Every topic's name starts with `name`. `now` is in milliseconds."""
    mode = random.choices(("once", "replace", "append", "incremental"), (42, 26, 12, 20))[0]
    age, retention = random.choice(AGES)
    job = Job(
        topics={},
        nights=[Night() for _ in range(1 if mode == "once" else random.choice((2, 2, 2, 3)))],
        mode=mode,
        secret=random.randbytes(16).hex(),
        id_style=random.choice(list(ID_ACTIONS)),
        first_timestamp=now - age,
        retention=retention,
        snapshot=mode != "incremental" and random.random() < 0.2,
        transactions=random.random() < 0.2,
        large=random.random() < 0.15,
        exactly_once=random.random() < 0.1,
        prefix=random.choice(("", "", "test.")),
        output=random.choice(("json", "text")),
    )
    # One action for each kind of value, so that equal values stay equal in every topic.
    actions = {kind: random.choice(options) for kind, options in ACTIONS.items()}
    actions["emails"] = actions["email"]
    actions["id"] = actions["parent"] = random.choice(ID_ACTIONS[job.id_style])
    roles = ["customers", "orders", "payments"][: random.choice((1, 2, 2, 3))]
    if len(roles) < 3 and random.random() < 0.2:
        roles.append("products")
    for role in roles:
        job.topics[role] = draw_topic(random, job, role, f"{name}.{role}", actions)
    draw_choices(random, job)
    history = History(random, job)
    for number, night in enumerate(job.nights):
        night.records = history.night(number)
    if job.erases:
        draw_erased(random, job)
    typed.fill_in(random, job)
    return job


def draw_fields(random, role, id_type, actions):
    def field(name, kind, **more):
        types = {"id": id_type, "parent": id_type, "amount": "number", "emails": "list"}
        return Field(name, kind, actions.get(kind, "keep"), types.get(kind, "text"), **more)

    if role == "customers":
        optional = [field("phone", "phone", nullable=True), field("ssn", "ssn", nullable=True)]
        optional += [field("diagnosis", "diagnosis"), field("other_emails", "emails"), field("account_no", "id")]
        fields = [field("email", "email"), field("full_name", "name"), field("country", "country")]
        fields += random.sample(optional, random.randint(1, 4))
    elif role == "orders":
        fields = [field("customer_id", "parent", nullable=True), field("receipt_email", "email")]
        fields += [field("total", "amount"), field("status", "status")]
    elif role == "payments":
        fields = [field("order_id", "parent", nullable=True), field("iban", "iban"), field("amount", "amount")]
    else:
        return [Field("id", "id", "keep", id_type), field("stock", "amount"), field("trace", "trace")]
    return [field("id", "id"), *fields, field("trace", "trace")]


def draw_topic(random, job, role, name, actions):
    topic = Topic(
        role=role,
        name=name,
        format=random.choice(("AVRO", "JSON", "PROTOBUF", "plain")),
        fields=draw_fields(random, role, "number" if job.id_style == "number" else "text", actions),
        partitions=random.randint(1, 3),
        compacted=random.random() < 0.4,
        change_events=random.random() < 0.3,
    )
    parents = {"orders": ("customers", "customer_id"), "payments": ("orders", "order_id")}
    topic.parent, topic.foreign_key = parents.get(role, (None, None))
    if topic.change_events:
        topic.fields = [item for item in topic.fields if item.type != "list"]  # a table's row is flat
        topic.key_format = "json" if topic.format == "plain" else "framed"
    else:
        topic.key_format = random.choice(("text", "text", "json" if topic.format == "plain" else "framed"))
        if random.random() < 0.4:
            for item in topic.fields:
                item.inside = "contact" if item.kind in ("email", "phone") else None
    if topic.parent and not topic.holds_rows:
        topic.key_field = random.choice(("id", topic.foreign_key, topic.foreign_key, None))
    if random.random() < 0.5:
        topic.headers["trace"] = "trace"
    if (emails := [item.name for item in topic.fields if item.kind == "email"]) and random.random() < 0.4:
        topic.headers["x-user"] = emails[0]
    if role != "products" and random.random() < 0.45:
        draw_version_2(random, job, topic, actions)
    if random.random() < 0.15:
        # Only replace adds partitions to a topic that the target has.
        topic.growth_night = random.randrange(len(job.nights)) if job.mode == "replace" else 0
    elif random.random() < 0.1:
        topic.existing_target = {"cleanup_policy": "compact" if topic.compacted else "delete", "retention_ms": -1}
    return topic


def draw_version_2(random, job, topic, actions):
    renamed = random.choice([item for item in topic.fields if item.name in OLD_NAMES])
    renamed.old_name = OLD_NAMES[renamed.name]
    topic.declares_rename = topic.format in ("AVRO", "PROTOBUF") and random.random() < 0.5
    adds_field = random.random() < 0.4
    if adds_field:
        topic.fields.append(Field("mobile", "phone", actions["phone"], nullable=True, since=2))
    # An incremental job cannot carry on with other rules.
    needs_all_rules_at_once = job.mode == "incremental" and (adds_field or not topic.declares_rename)
    topic.version_2_night = 0 if needs_all_rules_at_once else random.randrange(len(job.nights))


def draw_choices(random, job):
    customers, orders = job.topics["customers"], job.topics.get("orders")
    is_incremental = job.mode == "incremental"

    def may_filter(topic):
        return not (is_incremental and topic.holds_rows)

    if may_filter(customers) and random.random() < 0.35:
        operator, count = random.choice((("=", 2), ("=", 3), ("!=", 1)))
        job.conditions.append(Condition("customers", "country", operator, tuple(random.sample(COUNTRIES, count))))
    if orders and may_filter(orders) and random.random() < 0.15:
        job.conditions.append(Condition("orders", "total", *random.choice(((">=", (300,)), ("<", (700,))))))
    if random.random() < 0.25:
        job.share = random.choice((50, 60, 75))
    # An erasure list needs links to every topic that names the person, and --incremental takes no links.
    job.erases = may_filter(customers) and not (is_incremental and orders) and random.random() < 0.4
    job.linked = bool(orders) and not is_incremental and (job.erases or random.random() < 0.7)


def draw_erased(random, job):
    def committed(role):
        return [item for item in job.nights[0].records if item.role == role and item.transaction != "aborted"]

    ids = list(dict.fromkeys(item.id for item in committed("customers")))
    erased = {*random.sample(ids, 3), new_id(random, job.id_style)}
    # Someone who has left the customers' topic, and still has orders.
    erased.update([item.parent for item in committed("orders") if item.parent not in (None, *ids)][:1])
    for night in job.nights:
        night.erased = set(erased)
        if job.mode == "replace" and not job.snapshot:  # nothing else can take back what an earlier night copied
            erased.update(random.sample(ids, 3))
