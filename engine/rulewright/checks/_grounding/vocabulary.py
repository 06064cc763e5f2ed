"""English that is capitalised without being a name, and names that have more than one ordinary spelling."""

from rulewright.checks._numbers.moments import MONTHS, WEEKDAYS
from rulewright.checks._word_lists import word_list

SMALL_WORDS = frozenset(word_list("a an and as at but by for from in into nor of on or per the to via vs with"))
TITLES = frozenset(word_list("mr mrs ms miss dr prof sir madam"))
GREETINGS = frozenset(word_list("dear hi hello hey thanks"))

NOT_NAMES = frozenset(
    word_list(
        """i im ill ive id ok okay yes no not none na true false am pm utc usd eur gbp faq pdf url json api sms tv ai
        ceo asap eta diy pin atm gps vip byob tldr ps inc ltd llc co corp internet wifi we you he she it they our your
        his her its their this that these those there here who what when where why how if is are was be has have do
        does will can all any each every some both everyone someone nobody one another please however also only very
        more most other new good great best high low free full open closed available unavailable accepted allowed
        offered provided required included pending confirmed cancelled canceled completed approved denied shipped
        delivered active total overall summary overview note important warning details information name address
        location hour contact phone email website rating review reviewer star price cost date time day status step
        option item order number code type category feature amenity service support customer client user guest agent
        sale team department manager representative company business restaurant store account payment policy term
        condition help center centre desk care page setting plan product question answer source passage document
        article data delivery arrival departure shipping tracking refund return balance fee tax discount offer special
        parking seating outdoor indoor street casual friendly kid children credit card cash bar happy menu food drink
        breakfast brunch lunch dinner takeout wheelchair access key main top next sold out class travel local
        structured regard sincerely thank weekday weekend morning afternoon evening police official staff
        management"""
    )
).union(SMALL_WORDS, TITLES, GREETINGS, MONTHS, WEEKDAYS)

_STATES = """AL Alabama, AK Alaska, AZ Arizona, AR Arkansas, CA California, CO Colorado, CT Connecticut, DE Delaware,
FL Florida, GA Georgia, HI Hawaii, ID Idaho, IL Illinois, IN Indiana, IA Iowa, KS Kansas, KY Kentucky, LA Louisiana,
ME Maine, MD Maryland, MA Massachusetts, MI Michigan, MN Minnesota, MS Mississippi, MO Missouri, MT Montana,
NE Nebraska, NV Nevada, NH New Hampshire, NJ New Jersey, NM New Mexico, NY New York, NC North Carolina,
ND North Dakota, OH Ohio, OK Oklahoma, OR Oregon, PA Pennsylvania, RI Rhode Island, SC South Carolina, SD South Dakota,
TN Tennessee, TX Texas, UT Utah, VT Vermont, VA Virginia, WA Washington, WV West Virginia, WI Wisconsin, WY Wyoming,
AB Alberta, BC British Columbia, ON Ontario, QC Quebec"""
_OTHERS = """US United States, USA United States, US America, USA America, US American, US USA, UK United Kingdom,
UK Britain, UK British, GB United Kingdom, Britain British, EU European Union, UN United Nations, NYC New York City,
LA Los Angeles, UAE United Arab Emirates, CA Canada, DE Germany, FR France, France French, Spain Spanish,
Netherlands Dutch, Switzerland Swiss, Greece Greek, Ireland Irish, England English, Scotland Scottish, Wales Welsh,
Poland Polish, Denmark Danish, Sweden Swedish, Norway Norwegian, Turkey Turkish, Thailand Thai,
St Street, St Saint, Ave Avenue, Rd Road, Blvd Boulevard, Dr Drive, Ln Lane, Hwy Highway, Pkwy Parkway, Pl Place,
Ct Court, Sq Square, Ste Suite, Apt Apartment, Mt Mount, Ft Fort, N North, S South, E East, W West, Dept Department,
Corp Corporation, Inc Incorporated, Ltd Limited, Intl International, Univ University, Gov Governor, Sen Senator,
Rep Representative, Gen General, Dr Doctor, Prof Professor, BBQ Barbecue, BBQ Barbeque"""

SPELLINGS = [
    (short, long) for entry in f"{_STATES}, {_OTHERS}".split(",") for short, _, long in [entry.strip().partition(" ")]
]
