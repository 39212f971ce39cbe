"""Typical mistakes. Each changes a clean job and returns the first night that has it, or None if the job does not suit.

A slip never changes what the user means, so kclone may either stop or do what was meant.
"""

from dataclasses import replace
from random import Random

from tests.guard.forms import FORMS
from tests.random_jobs import typed, values
from tests.random_jobs.draw import clean_job
from tests.random_jobs.job import DAY, HOUR, Field

SLIPS = {}


def slip(function):
    SLIPS[function.__name__.replace("_", " ")] = function
    return function


def draw_job(seed, name, now, only=""):
    """With `only`, it has a slip with that in its name."""
    random = Random(seed)
    if only:
        return slipped_job(random, random.choice([it for it in SLIPS if only in it]), name, now)
    if random.random() >= 0.4:
        job = clean_job(random, name, now)
        job.verify = random.random() < 0.3
        return job
    return slipped_job(random, random.choice(list(SLIPS)), name, now)


def slipped_job(random, slip_name, name, now):
    while True:
        job = clean_job(random, name, now)
        if (night := SLIPS[slip_name](random, job)) is not None:
            job.slip, job.slip_night = slip_name, night
            return job


def any_topic(random, job, suits):
    topics = [topic for topic in job.topics.values() if topic.role != "products" and suits(topic)]
    return random.choice(topics) if topics else None


def any_night(random, job):
    """An incremental job refuses every later change, which would hide whether the slip itself is seen."""
    return 0 if job.mode == "incremental" else random.randrange(len(job.nights))


def retype(job, first, topic, path, new_path=None, new_action=None):
    """Changes one rule from that night on. With nothing new, removes it."""
    for night in job.nights[first:]:
        (rule,) = (rule for rule in night.rules if rule[:2] == (topic.name, path))
        night.rules.remove(rule)
        if new_path or new_action:
            night.rules.append((topic.name, new_path or path, new_action or rule[2]))
    return first


def obvious_field(random, topic):
    """One that anybody would call personal, with one name in all versions."""
    kinds = ("email", "emails", "name", "phone", "ssn", "iban")
    fields = [item for item in topic.fields_in(1) if item.kind in kinds and not item.old_name] if topic else []
    return random.choice(fields) if fields else None


def masks_key(topic):
    return topic.key_field and topic.field(topic.key_field).action != "keep"


def committed(job, role):
    return [record for record in job.records(role) if record.transaction != "aborted"]


def add_record(job, night, record, **changes):
    """A copy of the record, as the last one of that night."""
    timestamp = max(item.timestamp for item in job.records()) + 1
    job.nights[night].records.append(replace(record, **{"timestamp": timestamp, "transaction": None, **changes}))


def newest_row(job, night, role):
    records = (item for earlier in job.nights[: night + 1] for item in earlier.records if item.role == role)
    return [item for item in records if item.operation in "cu" and item.transaction != "aborted"][-1]


# Rules


@slip
def field_with_no_rule(random, job):
    topic = any_topic(random, job, lambda _: True)
    if not (item := obvious_field(random, topic)):
        return None
    return retype(job, any_night(random, job), topic, typed.rule_path(topic, item, 1))


@slip
def misspelt_field(random, job):
    topic = any_topic(random, job, lambda _: True)
    if not (item := obvious_field(random, topic)):
        return None
    path = typed.rule_path(topic, item, 1)
    return retype(job, any_night(random, job), topic, path, new_path=path[:-1])


@slip
def topic_with_no_rule(random, job):
    # With a link, ends that are masked differently would stop the run anyway.
    if len(job.topics) < 2 or job.linked:
        return None
    topic, first = any_topic(random, job, lambda _: True), any_night(random, job)
    for night in job.nights[first:]:
        night.rules = [rule for rule in night.rules if rule[0] != topic.name]
    return first


@slip
def clear_key(random, job):
    if not (topic := any_topic(random, job, masks_key)):
        return None
    return retype(job, any_night(random, job), topic, typed.key_path(topic))


@slip
def clear_header(random, job):
    if not (topic := any_topic(random, job, lambda topic: "x-user" in topic.headers)):
        return None
    return retype(job, any_night(random, job), topic, "@header.x-user")


@slip
def clear_old_key_header(random, job):
    with_header = {record.role for record in job.nights[0].records if record.old_id}
    if not (topic := any_topic(random, job, lambda topic: topic.role in with_header and masks_key(topic))):
        return None
    return retype(job, any_night(random, job), topic, typed.KEY_HEADERS)


@slip
def clear_before(random, job):
    topic = any_topic(random, job, lambda topic: topic.change_events)
    if not (item := obvious_field(random, topic)):
        return None
    return retype(job, any_night(random, job), topic, typed.rule_path(topic, item, 1), new_path=f"after.{item.name}")


@slip
def renamed_field_with_no_rule(random, job):
    topic = any_topic(random, job, lambda topic: topic.version_2_night is not None and not topic.declares_rename)
    if not topic:
        return None
    (item,) = (item for item in topic.fields if item.old_name)
    return retype(job, topic.version_2_night, topic, typed.rule_path(topic, item, random.choice((1, 2))))


@slip
def new_field_with_no_rule(random, job):
    if not (topic := any_topic(random, job, lambda topic: topic.fields[-1].since == 2)):
        return None
    return retype(job, topic.version_2_night, topic, typed.rule_path(topic, topic.fields[-1], 2))


@slip
def masked_value_in_text_with_no_rule(random, job):
    job.topics["customers"].fields.append(Field("remark", "text", "redact"))
    for record in job.records("customers"):
        for row in (record.row, record.before or {}):
            if "full_name" in row:
                row["remark"] = f"Ask for {row['full_name']} at the door"
    return 0


@slip
def action_that_merges_keys(random, job):
    topic = any_topic(random, job, lambda topic: topic.compacted and masks_key(topic))
    if not topic or job.id_style == "number":
        return None
    return retype(job, any_night(random, job), topic, typed.key_path(topic), new_action="redact")


# Leaks in one record


def plant(random, job, text_for):
    """In a kept field, in the middle of a topic that is larger than the sample. Gives that topic."""
    topic = any_topic(random, job, lambda _: True)
    rows = [it for it in job.nights[0].records if it.role == topic.role and it.operation in "cu"]
    rows = [it for it in rows if it.transaction != "aborted"]
    record = rows[len(rows) // 2]
    record.row["trace"] = random.choice(list(FORMS.values()))(text_for(record.row))
    job.planted.add(record.row["trace"])
    return topic


@slip
def rare_leak_of_its_own_value(random, job):
    if not job.large:
        return None
    plant(random, job, lambda row: row.get("full_name") or row.get("receipt_email") or row["iban"])
    return 0


@slip
def rare_leak_of_another_records_value(random, job):
    if not job.large:
        return None
    plant(random, job, lambda _: newest_row(job, 0, "customers").row[random.choice(("full_name", "email"))])
    return 0


@slip
def rare_leak_of_a_strangers_value(random, job):
    if not job.large:
        return None
    topic = plant(random, job, lambda _: random.choice((values.email, values.iban))(random))
    if "trace" in topic.headers:
        retype(job, 0, topic, "@header.trace")
    return retype(job, 0, topic, typed.rule_path(topic, topic.field("trace"), 1))


# Links and conditions


def links_select(job):
    return job.linked and (job.share or any(condition.role == "customers" for condition in job.conditions))


def respell_foreign_keys(job, respell):
    for record in job.records("orders"):
        for row in (record.row, record.before or {}):
            if row.get("customer_id"):
                row["customer_id"] = respell(row["customer_id"])
    return 0


@slip
def link_to_the_wrong_field(random, job):
    customers = job.topics["customers"]
    if not links_select(job) or all(item.name != "account_no" for item in customers.fields):
        return None
    first = any_night(random, job)
    for night in job.nights[first:]:
        night.links["orders"] = f"{job.topics['orders'].path('customer_id')}={customers.path('account_no')}"
    return first


@slip
def link_ends_in_another_case(random, job):
    return respell_foreign_keys(job, str.lower) if links_select(job) and job.id_style == "code" else None


@slip
def link_ends_with_other_zeros(random, job):
    if not links_select(job) or job.id_style != "digits":
        return None
    return respell_foreign_keys(job, lambda text: text.lstrip("0"))


@slip
def link_ends_masked_differently(random, job):
    if not job.linked or job.topics["orders"].field("customer_id").action != "hash":
        return None
    orders = job.topics["orders"]
    path = typed.rule_path(orders, orders.field("customer_id"), 1)
    return retype(job, any_night(random, job), orders, path, new_action="hash length=20")


def lower_countries(random, job, count):
    # The model would take the missing customers for ones outside the share.
    if job.share or not job.conditions or job.conditions[0].operator != "=":
        return None
    first, values = any_night(random, job), job.conditions[0].values
    mistyped = replace(job.conditions[0], values=(*map(str.lower, values[:count]), *values[count:]))
    for night in job.nights[first:]:
        night.conditions[0] = typed.condition_text(job, mistyped)
    return first


@slip
def where_in_the_wrong_case(random, job):
    return lower_countries(random, job, 3)


@slip
def where_with_one_value_in_the_wrong_case(random, job):
    return lower_countries(random, job, 1)


# Erasure


@slip
def erasure_list_from_a_spreadsheet(random, job):
    if not job.erases:
        return None
    spellings = {
        "number": (lambda number: f"{number:.5E}", lambda number: f'"{number:,}"'),
        "digits": (lambda text: text.lstrip("0"), lambda text: f"{int(text)}.0"),
        "code": (str.lower, str.title),
    }
    first, respell = any_night(random, job), random.choice(spellings[job.id_style])
    for night in job.nights[first:]:
        night.erasure_file = "".join(f"{respell(one)}\r\n" for one in sorted(night.erased))
    return first


@slip
def empty_erasure_list(random, job):
    if not job.erases:
        return None
    first, text = any_night(random, job), random.choice(("", "\n", "customer id\r\n"))
    for night in job.nights[first:]:
        night.erasure_file = text
    return first


@slip
def erased_id_in_an_unlinked_topic(random, job):
    # With another filter, the missing link would also let through orders that nobody asked to erase.
    if not (job.erases and job.linked) or job.conditions or job.share:
        return None
    orders = [item for item in job.nights[0].records if item.role == "orders" and item.transaction != "aborted"]
    if not any(order.parent in job.nights[0].erased for order in orders):
        return None
    for night in job.nights:
        del night.links["orders"]
    return 0


@slip
def erased_id_from_an_earlier_append(random, job):
    # Restore is not given the list, and a filter might have left the person out.
    if job.mode != "append" or not job.erases or job.snapshot or job.conditions or job.share:
        return None
    person = next(item.id for item in committed(job, "customers") if item.id not in job.nights[0].erased)
    for night in job.nights[1:]:
        night.erased.add(person)
        night.erasure_file += f"{person}\n"
    return 1


# The target


@slip
def compacted_target(random, job):
    topic = job.topics["customers"]
    if topic.compacted or topic.growth_night is not None:
        return None
    topic.existing_target = {"cleanup_policy": "compact"}
    return 0


@slip
def target_with_short_retention(random, job):
    topic = any_topic(random, job, lambda topic: not topic.compacted and topic.growth_night is None)
    if not topic or job.retention != -1:
        return None
    topic.existing_target = {"retention_ms": random.choice((HOUR, 7 * DAY))}
    return 0


@slip
def second_night_without_replace(random, job):
    if job.mode != "replace":
        return None
    job.nights[1].if_exists = "fail"
    return 1


@slip
def incremental_append_with_no_position(random, job):
    if job.mode != "incremental" or job.nights[0].if_exists != "append":
        return None
    job.nights[0].incremental = False
    return 1


@slip
def incremental_with_another_secret(random, job):
    # Under replace, a new secret is a decision: the topic is copied anew.
    if job.mode != "incremental" or job.nights[0].if_exists == "replace":
        return None
    job.nights[1].secret = job.secret[::-1]
    return 1


# The source


@slip
def record_that_cannot_be_masked(random, job):
    # Under a choice, the docs do not say what becomes of the other records of its key.
    if job.chooses:
        return None
    topic = any_topic(random, job, lambda _: True)
    night = random.randrange(len(job.nights))
    record = newest_row(job, night, topic.role)
    secrets = [str(record.row[item.name]) for item in topic.fields if item.kind in ("email", "iban")]
    add_record(job, night, record, garbage=f"could not serialize {secrets[0]}".encode())
    return night


@slip
def open_transaction(random, job):
    if job.chooses:  # the hidden record might be one that is left out anyway
        return None
    last = len(job.nights) - 1
    record = newest_row(job, last, "customers")
    add_record(job, last, record, transaction="open")
    add_record(job, last, record)  # committed, and hidden behind the first
    return last


@slip
def key_in_two_partitions(random, job):
    topic = any_topic(random, job, lambda topic: topic.compacted and masks_key(topic) and topic.growth_night is None)
    if not topic or topic.existing_target or job.mode not in ("once", "replace"):
        return None
    topic.growth_night = last = len(job.nights) - 1
    newest = {record.id: record for record in committed(job, topic.role)}
    version = max(record.version for record in newest.values())
    for record in newest.values():
        if record.operation != "tombstone":
            row = record.row | {"trace": "trace-moved"}
            changes = {"operation": "u", "row": row, "before": record.row, "version": version}
            add_record(job, last, record, **changes, partitions=topic.partitions + 2)
    return last
