"""The words that show a field to be harmless. Each is in the singular. Most count as the last word of a name."""

from kclone.maskers.finders.words import word_set

# A choice among a few values that says nothing of a person, wherever it stands.
STATUSES = word_set("""availability symbol check schedule operator isp placement interface quality rarity purpose
issuer rel system rule status state type subtype kind category subcategory class classification mode method source
medium channel platform currency ccy cur curr country locale language lang timezone tz zone version ver revision rev
level priority severity stage phase step action event operation op verb result outcome direction unit uom format
encoding charset mime scheme schema protocol processor gateway carrier courier brand manufacturer model make plan tier
segment role permission scope department dept division team color colour theme os browser environment env service app
application frequency period interval cadence cycle term visibility resolution disposition decision origin network
topic queue namespace cluster feature flag indicator ind option variant algorithm alg engine runtime sdk framework
continent mcc mnc incoterm cabin object entity trigger strategy policy sort layout weekday shift funding style statut
estado estatus stato typ tipo soort kategorie categorie categoria waehrung wahrung devise moneda moeda valuta land pays
pais paese sprache langue idioma lingua taal kanal canal canale einheit abteilung""")
# Likewise, but free text often stands under these, so the values must be short.
LABELS = word_set("""tag label reason code campaign keyword group cause error genre collection family line grund motif
motivo codigo codice""")
MEASURES = word_set("""tariff diff off amount amt total subtotal sum price cost fee charge tax vat discount refund
revenue profit margin freight tip change gross net due paid spend budget quantity qty count cnt counter size length len
width depth volume area distance dist duration elapsed latency delay timeout ttl uptime speed velocity heading bearing
altitude elevation accuracy precision score rate ratio percent percentage pct share factor probability confidence
threshold limit quota capacity max min maximum minimum avg average mean median index idx position rank sequence seq
offset partition attempt retry page port byte kb mb gb bit second sec ms milli millis millisecond micro nano nanos ns
minute hour hr day week month year km mi mile meter metre kg gram lb oz litre liter gallon kwh watt cent point unit
stock inventory temperature temp humidity pressure voltage current power energy battery signal rssi load usage
consumption reading odometer scale level step view click impression visit call session item room night seat slot star
vote like hit error warning multiplier increment delta exponent rotation angle radius magnitude remaining used
available progress betrag preis summe menge anzahl dauer kosten steuer rabatt montant prix quantite nombre duree remise
importe precio cantidad monto duracion importo prezzo quantita bedrag prijs aantal valor preco quantidade""")
# In a record that is not a person's, these are measures too.
MEASURES_OF_THINGS = word_set("weight height age value rating balance x y z gewicht poids peso")
TIMES = word_set("""at on time timestamp ts tstamp datetime date dt utc epoch since until from to start end expiry
expiration expire deadline created updated modified deleted changed sent received seen occurred datum zeit zeitpunkt
heure fecha hora data tijd""")
# A date that is named after one of these is no birth date.
EVENTS = word_set("""created create creation updated update modified deleted changed closed opened completed cancelled
canceled order ordered ship shipped shipping delivery delivered required due paid payment invoice posted booking value
settlement start end begin hire hired join joined signup registered registration login last first next sent received
event effective valid expiry expiration expires issue issued purchase transaction publish published release scheduled
arrival departure checkin checkout renewal termination report period request response processed approved submitted
activation service bestell liefer rechnung buchung commande livraison facture pedido entrega factura alta""")
THINGS = word_set("""voucher restaurant server printer beleg posten rabatt zahlung unternehmen konto firma empresa
societe azienda pagamento paiement pago widget sticker tracker consent log order product item sku article catalog
catalogue category variant brand price plan invoice bill payment transaction txn transfer charge refund payout
settlement dispute quote cart basket checkout receipt coupon promotion promo discount offer deal opportunity
subscription shipment parcel package delivery pickup route trip ride flight leg stop station warehouse store shop
branch site office location facility venue hotel room property listing unit territory region zone country currency
language company organization organisation org business merchant vendor supplier shipper carrier partner bank tenant
workspace team department dept division group school course class lesson assignment job task project issue ticket case
incident alert request response event message thread conversation channel call campaign ad adset creative list segment
template form survey question content page post document file attachment asset image video media report batch run build
pipeline workflow step stage process trace span correlation causation idempotency entry line record node cluster host
server service app application instance repository repo commit release version schema table queue topic partition rule
policy role permission tag label status type reason error code metric sensor machine game match level reservation
booking appointment slot shift schedule calendar meeting activity operation action source feature experiment test tax
fee ledger journal statement program programme model network gateway terminal config configuration setting folder term
section module component object entity market exchange symbol stock lot inventory auftrag bestellung artikel produkt
rechnung lieferung filiale lager commande produit facture magasin pedido producto factura tienda ordine prodotto
fattura bestelling factuur produto fatura loja""")
# The id or the name of one of these leads to a person, as often as not.
NEAR_PEOPLE = word_set("""name phone certificate agreement code context account profile device card session identity
subject target resource license licence loan case claim household family home wallet token credential badge passport
permit visa mandate plate hub instrument membership enrollment enrolment registration encounter visit chart party side
proxy representative delegate rep lead chief head host guard nanny child baby email web state district county area
provider""")
# People write these, so in a topic about people their names and links may tell of someone.
WRITTEN_BY_PEOPLE = word_set("""asset custom message thread conversation post ticket case document file attachment
image video media content call location meeting appointment entry record line object entity statement reason recording
photo picture route note query search answer input output body text annotation mark grade website""")
# Machines write the messages of these.
SYSTEMS = word_set("error exception failure status state gateway response validation warning checkpoint system")
# Whatever is in one of these is about somebody's health or money.
INTIMATE = word_set("""patient clinic clinical health medical medication encounter vital lab pharmacy prescription
hospital ehr emr radiology imaging therapy care payroll payslip paycheck salary compensation benefit loan mortgage
pension declaration withholding""")
# Beside a patient, any other measure or category may be their health.
OF_ANY_RECORD = word_set("""status state version revision country currency language locale lang timezone unit sequence
seq retry attempt page size duration channel source format priority index offset""")
# In such a place, these are somebody's pay, debt or dose.
INTIMATE_MEASURES = word_set("""amount amt total sum net gross rate percent percentage pct quantity qty value cost tax
deduction contribution principal interest premium betrag montant importe""")
# A topic that is named after one of these is about things, whatever its fields are called.
CATALOGUES = word_set("catalog catalogue product inventory stock price metric sensor telemetry config build artikel")
DESCRIPTIONS = word_set("""name title description desc label summary slug abbr abbreviation caption heading headline
display bezeichnung titel libelle titre descripcion titulo descrizione titolo omschrijving descricao""")
# What a protocol or a machine writes about itself.
TECHNICAL = word_set("""traceparent tracestate b3 etag checksum crc digest sha md5 sha1 sha256 hostname host domain
endpoint useragent ua bic swift lei cidr accept specversion dataschema datacontenttype sku gtin ean upc isbn asin isin
ticker iata icao logger thread pid tid arch cpu memory disk kernel firmware package module component function
exception""")
# The values of a small set that plainly are a status.
PLAIN_VALUES = word_set("""active inactive enabled disabled pending open opened closed new created updated deleted
removed added draft published archived approved rejected declined accepted denied cancelled canceled completed complete
done failed failure success succeeded successful ok error warning warn info debug trace fatal critical high medium low
normal urgent none unknown other default custom standard basic premium pro plus free paid unpaid trial gold silver
bronze platinum enterprise business retail wholesale web mobile desktop tablet ios android windows linux macos api app
email sms phone push chat online offline internal external public private inbound outbound in out up down on off true
false yes no y n queued running started stopped finished processing processed shipped delivered returned refunded sent
received read unread verified unverified confirmed expired suspended blocked locked manual auto automatic daily weekly
monthly quarterly yearly annual hourly credit debit card cash transfer buy sell home work primary secondary main admin
member guest owner viewer editor user system light dark small large fast slow express get post put patch delete insert
update create progress hold not available unavailable valid invalid required optional scheduled assigned resolved na
null all any full part partial time""")
JOB_WORDS = word_set("""manager representative rep agent assistant associate administrator director president owner
engineer developer analyst coordinator officer executive specialist consultant supervisor lead head chief designer
accountant clerk technician operator intern sales marketing accounting ceo cto cfo vp founder architect scientist
leiter leiterin directeur gerente""")
