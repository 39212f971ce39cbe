"""The words that field names are made of, in English, German, French, Spanish, Italian, Dutch and Portuguese.

A phrase is written without separators, and in the singular.
"""

import re

from kclone.maskers.finders.words import word_set


def _by_word(lists: dict[str, str]) -> dict[str, str]:
    return {word: meaning for meaning, words in lists.items() for word in words.split()}


PEOPLE = word_set("""user customer client person people member employee patient contact author committer pusher owner
sender recipient receiver buyer seller payer payee guest driver passenger student subscriber holder cardholder assignee
creator reporter reviewer performer actor principal caller callee requester requestor applicant beneficiary manager
account profile individual human consumer shopper purchaser visitor lead prospect candidate worker staff contractor
agent supervisor approver submitter responder respondent assigner follower collaborator participant attendee invitee
inviter organizer organiser speaker presenter moderator admin administrator editor uploader commenter player gamer
friend rider traveler traveller booker occupant resident landlord borrower coborrower cosigner guarantor insured
policyholder claimant adjuster dependent dependant spouse guardian mother father kin doctor physician practitioner
clinician nurse prescriber surgeon therapist caregiver teacher instructor tutor learner pupil donor volunteer voter
citizen taxpayer officer attorney lawyer plaintiff defendant witness victim suspect signer signatory debtor creditor
remitter originator consignee addressee courier technician cashier clerk salesperson salesrep rep recruiter interviewer
referee enduser contributor watcher mentor coach athlete pilot assistant party kunde kunden benutzer nutzer mitarbeiter
empfanger absender inhaber mitglied fahrer utilisateur employe salarie destinataire expediteur titulaire usuario
cliente empleado paciente titular destinatario remitente utente klant gebruiker""")
# On their own, these are as often not a person.
DOUBTFUL_PEOPLE = word_set("account profile client agent party lead rep")

# These say what a field holds wherever it stands.
PHRASES = _by_word(
    {
        "email": """email emailaddress mail mailaddress courriel correo correoelectronico emailadresse emailadres bcc
        replyto mailto""",
        "phone": """phone phonenumber telephone tel mobile cell cellphone mobilephone fax msisdn landline pager callerid
        whatsapp e164 telefon telefonnummer rufnummer handy telefono telefone telefoon telefoonnummer portable movil
        celular cellulare""",
        "first_name": """firstname fname givenname forename middlename middleinitial mname preferredname christianname
        namefirst namegiven namemiddle vorname prenom nombre nome voornaam""",
        "last_name": """lastname lname surname familyname maidenname birthname namelast namefamily patronymic nachname
        familienname geburtsname nomdefamille nom apellido cognome achternaam sobrenome apelido""",
        "name": """fullname realname legalname personname nameoncard nameonaccount billingname shippingname billtoname
        shiptoname
        shipname billname deliveryname careof attention attn initials salutation honorific nextofkin
        emergencycontact""",
        "login": """username login nickname nick screenname gamertag userprincipalname upn samaccountname benutzername
        gebruikersnaam usertext gravatarid twitter linkedin skype instagram""",
        "ip": "ip ipaddress ipv4 ipv6 remoteaddress remotehost xforwardedfor forwardedfor",
        "street": """street streetaddress address addressline streetname streetnumber housenumber housename
        buildingnumber apartment pobox postbox postofficebox shipto billto deliverto soldto thoroughfare strasse
        hausnummer anschrift adresse rue direccion calle domicilio indirizzo straat huisnummer adres endereco
        morada""",
        "city": """city cityname town townname locality sublocality suburb hometown birthplace placeofbirth cityofbirth
        stadt wohnort geburtsort ville ciudad citta woonplaats cidade""",
        "postcode": "zip zipcode postcode postalcode plz postleitzahl codepostal codigopostal cep",
        "place": """latitude longitude lat lon lng latlng latlon latlong lnglat coordinate coord geolocation geopoint
        geocode gps wkb wkt ewkb geohash polyline waypoint pluscode breitengrad langengrad latitud longitud""",
        "iban": "iban",
        "card": """cardnumber creditcard debitcard ccnumber pan maskedpan kreditkarte kartennummer numerocarte
        tarjeta""",
        "birth": """dob birthdate birthday dateofbirth birth born birthyear yearofbirth birthmonth yob dateofdeath
        deathdate geburtsdatum geburtstag naissance nacimiento nascita geboortedatum nascimento""",
        "number": """ssn socialsecurity nationalid nationalinsurance passport taxid taxnumber taxidentifier taxpayerid
        tin itin nino nin sin tfn nhs nric aadhaar governmentid idnumber idcard identitynumber identitydocument
        driverlicense driverlicence drivinglicence drivinglicense licensenumber licencenumber licenseplate
        licenceplate numberplate platenumber vin accountnumber bankaccount bban routingnumber sortcode last4 lastfour
        lasttwo firstsix expdate expmonth expyear expirymonth expiryyear vatnumber vatid loyaltyprogram documentnumber
        cardexpiry cardexpirydate lastdigit cardbin cardfingerprint walletaddress mrn medicalrecord medicare medicaid
        npi policynumber insurancepolicyid
        insurancenumber insuranceid loyaltynumber loyaltyid loyaltycard frequentflyer membershipnumber membershipid
        badgenumber pnr imei imsi iccid meid udid idfa idfv gaid aaid oaid androidid advertisingid deviceid deviceuuid
        deviceidentifier devicefingerprint macaddress bssid cookie cookieid anonymousid distinctid sessionid gclid
        fbclid msclkid clickid pushtoken devicetoken fcmtoken steuernummer steuerid kontonummer kennzeichen nir dni
        nie nif curp codicefiscale bsn cpf pesel personnummer""",
        "secret": """password passwd pwd passwordhash passcode passphrase secret secretkey apikey accesskey privatekey
        accesstoken refreshtoken idtoken authtoken apitoken sessiontoken resettoken bearertoken jwt otp totp
        securityanswer securitycode verificationcode recoverycode accesscode cvv cvc pin passwort motdepasse
        contrasena wachtwoord senha""",
        "trait": """gender sex pronoun ethnicity ethnicgroup race religion nationality citizenship maritalstatus
        civilstatus sexualorientation disability veteranstatus immigrationstatus politicalparty salary wage income
        creditlimit payrate hourlyrate grosspay netpay basepay compensation networth creditscore fico
        diagnosis diagnoses icd
        allergy allergies medication prescription symptom bloodtype bloodgroup bloodpressure heartrate pulse vital
        vitalsign labresult taxresidency bmi pregnancy smoker smokingstatus immunization vaccination medicalcondition
        medicalhistory dietary biometric kyc geschlecht familienstand gehalt diagnose sexe salaire genero salario
        sesso geslacht""",
        "link": "avatar profilepicture profileimage profilephoto profilepic profileurl selfie headshot resume",
        "contact": "contactinfo contactdetail contactinformation",
        "text": """comment note memo remark feedback bio biography aboutme message summary interest freetext transcript
        narrative complaint specialrequest deliveryinstruction specialinstruction kommentar bemerkung notiz nachricht
        verwendungszweck commentaire comentario observaciones""",
    }
)
# These often do, and scan says that it is unsure.
LIKELY = _by_word(
    {
        "name": "displayname",
        "trait": "grade",
        "number": "fingerprint ssid adid",
        "secret": "token credential authorization",
        "place": "geometry route",
        "text": """description subject body text content instruction answer reply review caption snippet explanation
        justification beschreibung betreff descripcion""",
    }
)
# These do in a record that is a person.
OF_PEOPLE = _by_word(
    {
        "name": "name displayname naam alias title first last middle given family",
        "login": "handle facebook github social",
        "link": "url uri link href website homepage blog photo picture image thumbnail",
        "number": "document identification identifier",
        "trait": """age height weight occupation profession employer education bonus commission earning
        relationship grade gpa rating""",
        "region": "location",
        "text": "about signature headline",
        "secret": "salt",
    }
)
# And these in a record that holds an address.
OF_ADDRESSES = _by_word(
    {
        "region": """regioncode state statecode province provincecode county district region subdivision
        subdivisioncode neighborhood neighbourhood municipality prefecture administrativearea bundesland provincia""",
        "street": "line building suite floor premise unit",
        "postcode": "postal",
    }
)

FIRMS = word_set("company firm firma business societe empresa azienda bedrijf")
FIRM = re.compile(
    r"\b(?:Inc|LLC|Ltd|Ltda|Corp|Co|PLC|LLP|GmbH|AG|KG|AB|Oy|SARL|SAS|S[.]?[AL]|B[.]?V|S[.]?r[.]?l|Group)[.]?$"
)
# The starts of the words for health, sex, belief, origin and pay.
SENSITIVE = re.compile(
    "diagnos|diag$|dx$|icd|snomed|loinc|ndc$|atc$|rx$|rxnorm|cpt$|drug|medicat|medik|dosage|dose$|disab(?!led?$)|handicap|behinder"
    "|discapac|wheelchair|pregnan|schwanger|smok|raucher|allerg|symptom|disease|illness|sick|krank|malad|enferm|diabet|hiv$|cancer"
    "|therap|treatment|surgery|vaccin|blood|gender|sex$|sexo|sexe|sesso|geschl|geslacht|ethnic|religio|konfession|marital"
    ""
    "|debt$|loan$|residen(?:t|cy)$|withhold|bonus|subsid(?:y|ies)|pep$|veteran|citizen|nationalit|visa$|immigra|refugee|convict|criminal|felony|salar|sueldo|gehalt|lohn|wage|stipend|bankrupt"
)
# The values of a small set that give it away.
SENSITIVE_VALUES = word_set("""male female man woman nonbinary mr mrs ms miss herr frau mme homme femme hombre mujer
mannlich weiblich masculino femenino married divorced widowed ledig verheiratet christian catholic protestant muslim
jewish hindu buddhist atheist asian hispanic latino caucasian gay lesbian bisexual heterosexual diabetes asthma cancer
hypertension depression pregnant smoker vegan vegetarian halal kosher wheelchair maternity paternity sick""")

IDS = word_set("""id uid uuid guid number nummer numero key ref reference referenz referencia identifier identification
sid gid code""")
# Words that may stand between a person and `id`, or before `id` in a person's record.
ID_QUALIFIERS = word_set("""external internal unique global legacy alternate alt other foreign source system original
hashed x xref ref account profile public private crm erp sso oauth ldap stripe paypal salesforce hubspot facebook
google apple twitter slack""")
# A name that ends so is about the personal field, and is not it: email_verified, address_type.
ABOUT = word_set("""type kind count verified confirmed valid validated enabled format status flag length provider
domain version at on time timestamp date datetime updated changed consent template country iso code policy required
source speed size rate score limit mode method setting config level category class label use purpose preference optin
optout subscribed bounced sent opened clicked check result match error expiry expiration expires ttl timeout range mask
port prefix carrier brand currency unit language locale timezone total amount percent quality accuracy visibility
permission role group index order rank duration frequency period reason issuer scheme system""")
# A name that ends so says no more than the words before it, or than the field that it is in.
GENERIC = word_set("""value val text string str data info information detail list item entry element raw formatted
display full plain html number hash hashed masked encrypted normalized before after old new primary secondary""")
# What is in one of these belongs to the object round it.
WRAPPERS = word_set("""data value item detail info information property properties attribute field payload record entry
list node edge object body result event events v created updated changed changelog cdc snapshot table row ref before
after""")
THINGS = word_set("""product item line sku article catalog plan price policy rule template category tag label error
exception display gateway system log response failure warning validation business company organization status metric
carrier fraud rule state checkpoint service server cluster node resource file license repository project role
permission type""")
NOT_DONE_BY = word_set("sort order group filter due complete deliver use ship pay arrive respond stand near search")
MACHINES = word_set("""server host network bind listen broker node proxy gateway service contract memory base endpoint
socket web local internal cluster subnet bus register start end virtual physical hardware""")
WHEREABOUTS = word_set("location geo place position destination origin pickup dropoff residence home shipping billing")

ABBREVIATIONS = {
    short: word
    for word, shorts in {
        "address": "addr adr add",
        "customer": "cust cus cst",
        "employee": "emp empl",
        "patient": "pat pt",
        "account": "acct acc",
        "member": "mbr mem",
        "user": "usr",
        "person": "pers prsn",
        "contact": "ctct",
        "beneficiary": "benef bene",
        "manager": "mgr",
        "name": "nm nme nam",
        "number": "no nr num nb nbr",
        "date": "dt",
        "code": "cd",
        "type": "tp typ",
        "phone": "ph phn phne",
        "street": "strt",
        "mobile": "mob",
        "email": "eml",
        "country": "ctry cntry",
        "detail": "dtl",
        "description": "desc descr",
        "message": "msg",
        "comment": "cmt cmnt",
        "text": "txt",
        "line": "ln",
        "license": "lic",
        "location": "loc",
    }.items()
    for short in shorts.split()
}
# With the lists above, these are what a name such as CUSTFIRSTNAME or PstlAdr may be made of.
OTHER_WORDS = word_set("""first last middle given family full name home work business billing shipping mailing delivery
bill ship post postal house card bank tax national social security device session birth of to by from created modified
signed office personal day alternate current previous old new primary default""")
