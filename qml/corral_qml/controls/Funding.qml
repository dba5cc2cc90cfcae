import QtQuick
import QtQuick.Layouts
import ".."

// Asks for money at an address, and shows it arrive.
ColumnLayout {
    id: funding

    required property var view

    spacing: Theme.l

    Paragraph {
        text: funding.view.text
    }
    Receive {
        address: funding.view.address
        what: funding.view.what

        Fact {
            label: "It holds now"
            text: funding.view.holds
        }
    }
    Notice {
        text: funding.view.caution
    }
}
